/* A run on this machine, under ptrace. */
#include <fcntl.h>
#include <unistd.h>

#include "inject/native/instruction.h"
#include "inject/native/native.h"
#include "inject/native/registers.h"
#include "live/inspect.h"
#include "live/process.h"

enum { TRAP_FLAG = 0x100 };

static struct held_thread *held_of(struct debuggee *debuggee) {
    return &native_of(debuggee)->tracer.held;
}

static bool run_for(struct debuggee *debuggee, uint64_t ns) {
    return timing_run_for(&native_of(debuggee)->tracer, ns);
}

/* A step does one round of a repeated string instruction, which is to count as one. */
static bool finish_repeating(struct run_tracer *tracer, size_t size) {
    struct run_thread *thread = tracer->held.thread;
    struct breakpoint_set next = {{tracer->held.state.rip + size}, 1};
    bool was_watching = tracer->is_watching;
    bool is_held = thread_arm(thread, &next);
    tracer->is_watching = true;
    while (is_held && (is_held = tracer_await(tracer, thread)) &&
           tracer->held.halt != HALT_BREAKPOINT)
        continue;
    tracer->is_watching = was_watching;
    return is_held;
}

static bool step_once(struct run_tracer *tracer) {
    struct held_thread *held = &tracer->held;
    const struct run_thread *thread = held->thread;
    bool is_held = false;
    tracer->stepping = thread->tid;
    while ((is_held = tracer_await(tracer, thread)) && held->halt != HALT_STEPPED)
        tracer->debuggee->has_jumped |= held->signal || held->halt == HALT_EXEC;
    tracer->stepping = 0;
    /* A system call leaves the flags in r11, and with them the one that made it a step. */
    if (is_held && (int64_t)held->state.orig_rax >= 0 &&
        held->state.r11 == (held->state.eflags | TRAP_FLAG))
        debuggee_set(tracer->debuggee, "r11", held->state.eflags);
    return is_held;
}

/* A step from the exec only leaves that call, and so comes to the first instruction. */
static bool start(struct debuggee *debuggee) {
    struct native_debuggee *native = native_of(debuggee);
    native->symbolizer.library = debuggee->plan->program.symbols;
    native_limit_names(native);
    debuggee->instructions = X86_64_INSTRUCTIONS;
    debuggee->word_bytes = sizeof(uint64_t);
    return tracer_begin(&native->tracer, debuggee) && step_once(&native->tracer);
}

static uint64_t step(struct debuggee *debuggee, uint64_t most) {
    (void)most;
    struct run_tracer *tracer = &native_of(debuggee)->tracer;
    uint64_t from = tracer->held.state.rip;
    debuggee->has_jumped = false;
    if (!tracer->held.thread || !step_once(tracer))
        return 0;
    size_t size = tracer->held.state.rip == from ? instruction_repeating_size(&tracer->held) : 0;
    debuggee->has_jumped |= size > 0;
    return !size || finish_repeating(tracer, size);
}

static bool step_for_results(struct debuggee *debuggee, struct candidates *written) {
    instruction_list_written(held_of(debuggee), written);
    return step(debuggee, 1);
}

static void run_to_end(struct debuggee *debuggee) {
    tracer_run_free(&native_of(debuggee)->tracer, UNKNOWN);
}

static uint64_t address_of_held(struct debuggee *debuggee) {
    return held_of(debuggee)->state.rip;
}

static pid_t tid_of_held(struct debuggee *debuggee) {
    return held_of(debuggee)->thread->tid;
}

static void read_general(struct debuggee *debuggee, struct general_registers *general) {
    held_read_general(held_of(debuggee), general);
}

static void list_addressing(struct debuggee *debuggee, struct candidates *addressing) {
    instruction_list_addressing(held_of(debuggee), addressing);
}

static struct register_value read_register(struct debuggee *debuggee, const char *name) {
    return held_read(held_of(debuggee), name);
}

static void write_register(struct debuggee *debuggee, const char *name,
                           const struct register_value *value) {
    held_write(held_of(debuggee), name, value);
}

static size_t read_memory(struct debuggee *debuggee, uint64_t address, void *into, size_t size) {
    return thread_read_memory(tid_of_held(debuggee), address, into, size);
}

/* Through this file, a tracer may write to code too. */
static bool write_memory(struct debuggee *debuggee, uint64_t address, struct span bytes) {
    int fd = open(thread_path(tid_of_held(debuggee), "mem").text, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_written = pwrite(fd, bytes.data, bytes.size, (off_t)address) == (ssize_t)bytes.size;
    close(fd);
    return is_written;
}

static void end(struct debuggee *debuggee) {
    tracer_end(&native_of(debuggee)->tracer);
}

static const struct debuggee_ops ops = {
    .finest_ns = 50000,
    .most_stops = 20000,
    .fresh_starts = 12,
    .start = start,
    .run_for = run_for,
    .step = step,
    .step_for_results = step_for_results,
    .run_to = native_run_to,
    .run_to_end = run_to_end,
    .address = address_of_held,
    .tid = tid_of_held,
    .locate = native_locate,
    .is_at = native_is_at,
    .is_within = native_is_within,
    .modules = native_modules,
    .read_general = read_general,
    .list_addressing = list_addressing,
    .read = read_register,
    .write = write_register,
    .read_memory = read_memory,
    .write_memory = write_memory,
    .end = end,
};

struct debuggee *native_debuggee_open(tracemill_error *error) {
    static struct native_debuggee native = {
        .debuggee.ops = &ops,
        .symbolizer = {&native.tables, .warnings = &native.warnings},
    };
    return decoder_open(error) ? &native.debuggee : NULL;
}
