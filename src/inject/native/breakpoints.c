/* Counts how often a run comes to a place, in whichever process and library that turns up. */
#include <errno.h>

#include "inject/native/native.h"
#include "live/process.h"

/* The loader calls this empty function whenever it has mapped a library, for a debugger's sake. */
#define LOADER_HOOK "_dl_debug_state"

static uint64_t find_loader_hook(struct native_debuggee *native, const module_list *modules) {
    struct place hook = place_of_function(LOADER_HOOK);
    address_list found = {0};
    VECTOR_EACH (module, modules) {
        if (module_is_loader(module) || module == modules->items) /* which may be static */
            place_find_in(&hook, module, &native->loader_hooks, &found);
    }
    uint64_t address = found.count ? found.items[0] : 0;
    VECTOR_FREE(&found);
    return address;
}

/* One that waits in a call is not woken if its calls are traced, since it stops when that ends. */
static void interrupt_others(struct run_tracer *tracer) {
    for (size_t id = 1; id <= pool_count(&tracer->threads); id++) {
        struct run_thread *other = pool_at(&tracer->threads, id);
        if (other == tracer->held.thread || other->process != tracer->held.thread->process ||
            !other->is_traced)
            continue;
        if (thread_state(other->tid) == 'R')
            tracer_interrupt(other);
        else if (!tracer->defers_signals)
            tracer->debuggee->was_disturbed = tracer->defers_signals = true;
    }
}

static void search_process(struct native_debuggee *native) {
    static const module_list no_modules;
    struct run_process *process = native->tracer.held.thread->process;
    bool is_named = native->watched.kind != PLACE_INSTRUCTION;
    const module_list *modules = is_named ? native_modules(&native->debuggee) : &no_modules;
    struct breakpoint_set earlier = process->wanted;
    address_list found = {0};
    place_find(&native->watched, modules, &native->places, &found);
    VECTOR_EACH (module, modules)
        native->debuggee.knows_place |= found.count && module_has(module, found.items[0]);
    process->loader_hook = find_loader_hook(native, modules);
    if (process->loader_hook)
        VECTOR_PUSH(&found, process->loader_hook);
    process->wanted = (struct breakpoint_set){.count = MIN(found.count, DEBUG_REGISTERS)};
    for (size_t i = 0; i < process->wanted.count; i++)
        process->wanted.addresses[i] = found.items[i];
    VECTOR_FREE(&found);
    if (is_named && process->is_searched && memcmp(&earlier, &process->wanted, sizeof earlier) != 0)
        interrupt_others(&native->tracer); /* so that they can be armed */
    process->is_searched = true;
}

static void watch(struct native_debuggee *native, const struct place *place) {
    if (places_are_equal(&native->watched, place))
        return;
    native->watched = *place;
    for (size_t id = 1; id <= pool_count(&native->tracer.processes); id++)
        ((struct run_process *)pool_at(&native->tracer.processes, id))->is_searched = false;
}

bool native_is_at(struct debuggee *debuggee, const struct place *place) {
    struct native_debuggee *native = native_of(debuggee);
    const struct held_thread *held = &native->tracer.held;
    const struct run_process *process = held->thread->process;
    watch(native, place);
    if (!process->is_searched || held->state.rip == process->loader_hook)
        search_process(native);
    for (size_t i = 0; i < process->wanted.count; i++)
        if (process->wanted.addresses[i] == held->state.rip)
            return held->state.rip != process->loader_hook;
    return false;
}

static bool arm_held(struct native_debuggee *native) {
    struct run_tracer *tracer = &native->tracer;
    struct run_thread *thread = tracer->held.thread;
    uint64_t only = native->debuggee.only_thread;
    if (only && tracer_ordinal(tracer, thread) != only)
        return true;
    return thread_arm(thread, &thread->process->wanted) ||
           fail(native->debuggee.error, TRACEMILL_IO,
                "cannot set a hardware breakpoint: %s; give --gdb gdb", strerror(errno));
}

uint64_t native_run_to(struct debuggee *debuggee, const struct place *place, uint64_t times) {
    struct native_debuggee *native = native_of(debuggee);
    struct run_tracer *tracer = &native->tracer;
    uint64_t seen = 0;
    tracer->is_watching = true;
    if (tracer->held.thread)
        native_is_at(debuggee, place);
    while ((!tracer->held.thread || arm_held(native)) && tracer_run(tracer, UNKNOWN))
        if (native_is_at(debuggee, place) && tracer->held.halt == HALT_BREAKPOINT &&
            ++seen == times)
            break;
    return seen;
}
