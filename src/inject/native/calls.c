/* Counts the calls of a function, in whichever process and library it turns up. */
#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>

#include "base/demangle.h"
#include "functions/pattern.h"
#include "inject/native/native.h"

/* The loader calls this empty function whenever it has mapped a library, for a debugger's sake. */
#define LOADER_HOOK "_dl_debug_state"

enum { CONTROL_REGISTER = 7 };

/* A campaign looks for one function only. These are link addresses. */
struct search {
    const struct image *image;
    struct breakpoint_set entries;
    uint64_t loader_hook;
    bool is_done;
};

static void add_address(struct breakpoint_set *set, uint64_t address) {
    if (set->count < DEBUG_REGISTERS)
        set->addresses[set->count++] = address;
}

static void search_table(struct search *search, const struct symbol_table *table,
                         const char *wanted) {
    struct buffer name = {0};
    struct function_pattern pattern;
    function_pattern_open(&pattern, wanted);
    VECTOR_EACH (function, &table->ranges) {
        if (function->is_fragment || function->from != function->start ||
            strstr(function->name, ".part")) /* which the function itself goes on to */
            continue;
        name.size = 0;
        demangle(&name, span_of(function->name));
        if (span_is(span_of(function->name), LOADER_HOOK))
            search->loader_hook = function->start;
        if (span_is(span_of(function->name), wanted) ||
            function_pattern_matches_name(&pattern, buffer_span(&name)))
            add_address(&search->entries, function->start);
    }
    function_pattern_free(&pattern);
    buffer_free(&name);
}

static void search_code(struct native_debuggee *native, const struct code *code,
                        const char *function) {
    struct controlled_process *process = held_process(&native->control);
    struct search *search = POOL_ENTRY(&native->searches, struct search, code->image);
    if (!search)
        return;
    const struct symbol_table *table =
        search->is_done ? NULL : native_locate(native, code, code->address).table;
    if (table)
        search_table(search, table, function);
    search->is_done = true;
    /* The loader has copies of its own of malloc, strlen and the like. */
    bool is_loader = span_starts(span_base_name(span_of(code->path)), "ld-");
    for (size_t i = 0; i < search->entries.count && !is_loader; i++)
        if (search->entries.addresses[i] + code->unwind.bias - code->address < code->size)
            add_address(&process->wanted, search->entries.addresses[i] + code->unwind.bias);
    if (search->loader_hook && !process->loader_hook)
        process->loader_hook = search->loader_hook + code->unwind.bias;
}

static void search_process(struct native_debuggee *native, const char *function) {
    struct tracer *tracer = &native->control.tracer;
    struct controlled_process *process = held_process(&native->control);
    struct map_view view = native_view(native);
    struct breakpoint_set earlier = process->wanted;
    process->wanted = (struct breakpoint_set){0};
    process->loader_hook = 0;
    process->is_searched = true;
    code_map_read(&view);
    VECTOR_EACH (region, &process->traced.map.regions) {
        if (region->code->image)
            search_code(native, region->code, function);
    }
    native->debuggee.knows_function |= process->wanted.count > 0;
    if (process->loader_hook)
        add_address(&process->wanted, process->loader_hook);
    VECTOR_EACH (other, &tracer->tracees) {
        if (*other != tracer->stop.tracee && (*other)->process == &process->traced &&
            memcmp(&earlier, &process->wanted, sizeof earlier) != 0)
            tracee_interrupt(tracer, *other); /* so that it can be armed */
    }
}

static bool set_debug_register(pid_t tid, size_t number, uint64_t value) {
    return !ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, u_debugreg) + number * sizeof value,
                   value);
}

static bool arm(struct controlled_thread *thread, const struct breakpoint_set *wanted) {
    if (!memcmp(&thread->armed, wanted, sizeof *wanted))
        return true;
    uint64_t enabled = 0;
    bool is_set = true;
    for (size_t i = 0; i < wanted->count; i++) {
        is_set = is_set && set_debug_register(thread->tracee.tid, i, wanted->addresses[i]);
        enabled |= UINT64_C(1) << 2 * i;
    }
    thread->armed = *wanted;
    return (is_set && set_debug_register(thread->tracee.tid, CONTROL_REGISTER, enabled)) ||
           errno == ESRCH;
}

void thread_disarm(struct controlled_thread *thread) {
    arm(thread, &(struct breakpoint_set){0});
}

uint64_t native_run_to_call(struct debuggee *debuggee, const char *function, uint64_t calls) {
    struct native_debuggee *native = (struct native_debuggee *)debuggee;
    struct control *control = &native->control;
    uint64_t seen = 0;
    for (bool is_new = false; held_thread(control) || (is_new = control_run(control, UNKNOWN));
         is_new = control_run(control, UNKNOWN)) {
        struct controlled_thread *thread = held_thread(control);
        struct controlled_process *process = held_process(control);
        bool is_hit = is_new && control->halt == HALT_BREAKPOINT;
        bool is_loading = is_hit && control->tracer.stop.state.rip == process->loader_hook;
        bool is_wanted = !memcmp(&thread->armed, &process->wanted, sizeof thread->armed);
        if (is_hit && is_wanted && !is_loading && ++seen == calls) {
            thread_disarm(thread);
            break;
        }
        if (is_loading || !process->is_searched)
            search_process(native, function);
        if (!arm(thread, &process->wanted)) {
            error_set(debuggee->error, TRACEMILL_IO,
                      "cannot set a hardware breakpoint: %s; give --gdb gdb", strerror(errno));
            break;
        }
    }
    return seen;
}
