/* A run under a GDB of its own. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "functions/pattern.h"
#include "inject/gdb/operands.h"
#include "inject/streams.h"
#include "live/gdb/connect.h"
#include "live/gdb/end_condition.h"
#include "live/gdb/entry_watch.h"
#include "live/gdb/registers.h"
#include "live/process.h"
#include "readers/gdb/steps.h"

enum { MOST_OTHER_OPERANDS = 4 };

struct gdb_debuggee {
    struct debuggee debuggee;
    struct live_program program;
    struct live_run run;
    struct trace_writer writer; /* which is never opened */
    struct target target;
    struct end_condition end;
    struct buffer remote, instruction;
    uint64_t thread;
};

static struct gdb_debuggee *gdb_debuggee_of(struct debuggee *debuggee) {
    return (struct gdb_debuggee *)debuggee;
}

static bool is_piped(const struct debuggee *debuggee) {
    return span_starts(span_of(debuggee->plan->program.remote), "|");
}

/* What is worth a warning in a trace would be repeated for every run here. */
__attribute__((format(printf, 1, 2))) static void say_nothing(const char *format, ...) {
    (void)format;
}

static bool start(struct debuggee *debuggee) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    *self = (struct gdb_debuggee){*debuggee, .program = debuggee->plan->program};
    self->program.say = say_nothing;
    self->program.symbols = NULL;
    if (is_piped(
            debuggee)) { /* GDB would mix what the server's program prints with its own words */
        buffer_printf(&self->remote, "| exec 2>%s; %s",
                      path_of_fd(debuggee->streams[STDOUT_FILENO]).text, self->program.remote + 1);
        self->program.remote = buffer_text(&self->remote);
    }
    live_run_init(&self->run, UNKNOWN);
    trace_writer_init(&self->writer);
    self->run.launch.streams = debuggee->streams;
    self->target = target_for(&self->program, &self->run, &self->writer, debuggee->error);
    self->end.target = &self->target;
    if (!connect_to_program(&self->target))
        return false;
    live_run_begin(&self->run);
    connect_skip_loader(&self->target);
    self->thread = self->target.stop.thread;
    return end_condition_set(&self->end);
}

/* Firmware has few ways to print, so the values that it ends with count as output too. */
static void write_arguments(struct gdb_debuggee *self) {
    struct span text = target_console(&self->target, self->target.stop.thread, "info args");
    if (span_contains(text, " = "))
        write_fully(self->debuggee.streams[STDERR_FILENO], text);
}

static void find_ending(struct gdb_debuggee *self) {
    struct target *target = &self->target;
    target_find_ending(target);
    target_reap_command(target);
    if (!target->ending.size)
        buffer_add_text(&target->ending,
                        target->lost_gdb ? "the loss of GDB" : "the loss of the target");
}

/* Call it after each stop. */
static bool has_ended(struct gdb_debuggee *self) {
    struct target *target = &self->target;
    if (self->debuggee.ending[0])
        return true;
    if (!end_condition_is_met(&self->end) && target_is_there(target) && !target->has_refused)
        return false;
    if (!target_is_there(target) || target->has_refused)
        find_ending(self);
    else if (self->end.is_reached)
        write_arguments(self);
    snprintf(self->debuggee.ending, ENDING_BYTES, "%s", buffer_text(&target->ending));
    return true;
}

/* True if it stopped at a breakpoint, a load or an exec, and has not ended. */
static bool run_until(struct gdb_debuggee *self, uint64_t deadline_ns) {
    struct target *target = &self->target;
    if (self->debuggee.ending[0])
        return false;
    uint64_t start_ns = clock_now();
    target_resume(target);
    bool is_caught = target_run_until(target, MIN(deadline_ns, self->debuggee.deadline_ns), true);
    self->debuggee.spent_ns += clock_now() - start_ns;
    self->thread = target->stop.thread;
    return !has_ended(self) && is_caught;
}

static void list_running(const struct target *target, pid_list *running) {
    pid_list all = {0};
    if (!target->program->remote)
        process_list_threads((pid_t)target->session.pid, &all);
    VECTOR_EACH (tid, &all) {
        if (thread_state(*tid) == 'R')
            VECTOR_PUSH(running, *tid);
    }
    VECTOR_FREE(&all);
}

static void pick_thread(struct gdb_debuggee *self, const pid_list *running) {
    uint64_t fit = 0;
    target_describe(&self->target);
    VECTOR_EACH (thread, &self->target.threads) {
        const struct mi_thread *known = mi_session_thread(&self->target.session, thread->number);
        bool is_fit = !running->count;
        VECTOR_EACH (tid, running)
            is_fit |= known && known->lwp == (uint64_t)*tid;
        if (is_fit && !dice_below(&self->debuggee.threads, ++fit))
            self->thread = thread->number;
    }
}

static bool run_for(struct debuggee *debuggee, uint64_t ns) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    for (uint64_t end_ns = clock_now() + ns; run_until(self, end_ns);)
        continue;
    pid_list running = {0};
    list_running(&self->target, &running);
    bool is_held = !debuggee->ending[0] && target_interrupt(&self->target);
    is_held = !has_ended(self) && is_held && clock_now() < debuggee->deadline_ns;
    if (is_held)
        pick_thread(self, &running);
    VECTOR_FREE(&running);
    return is_held;
}

static bool step(struct debuggee *debuggee) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    self->run.end_ns = debuggee->deadline_ns;
    bool has_stepped = target_step(&self->target, self->thread);
    self->run.end_ns = UNKNOWN;
    return !has_ended(self) && has_stepped && self->target.stop.thread == self->thread;
}

static uint64_t run_to_call(struct debuggee *debuggee, const char *function, uint64_t calls) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    struct target *target = &self->target;
    struct entry_watch watch = {target, .function = function};
    entry_watch_arm(&watch);
    if (!watch.is_found) {
        target_console(target, 0, "catch load");
        target_console(target, 0, "catch exec");
    }
    bool is_at_start = !debuggee->spent_ns;
    if (is_at_start) /* a board waits at the first instruction of its reset handler */
        entry_watch_notice(&watch);
    while (watch.calls < calls && run_until(self, UNKNOWN)) {
        if (target->stop.cause == STOPPED_AT_BREAKPOINT)
            entry_watch_notice(&watch);
        entry_watch_arm(&watch);
    }
    entry_watch_disarm(&watch);
    debuggee->knows_function = watch.is_found;
    return watch.calls;
}

static void run_to_end(struct debuggee *debuggee) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    while (run_until(self, UNKNOWN))
        continue;
    if (!debuggee->ending[0] && self->end.is_cortex_m && target_interrupt(&self->target))
        has_ended(self); /* it may be in a fault handler that has no breakpoint */
}

static void locate(struct debuggee *debuggee, struct spot *spot) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    struct span line = target_console(&self->target, self->thread, "x/i $pc");
    struct frame_text place = {0};
    struct span text = {0};
    span_split(line, "\n", &line, NULL);
    step_parse(line, &place, &text);
    self->instruction.size = 0;
    for (struct span word; (word = span_take_word(&text)).size;)
        buffer_printf(&self->instruction, "%.*s%s", SPAN_FORMAT(word), text.size ? " " : "");
    *spot = (struct spot){self->thread, .address = place.address};
    snprintf(spot->function, sizeof spot->function, "%.*s", SPAN_FORMAT(place.function));
    snprintf(spot->instruction, sizeof spot->instruction, "%s", buffer_text(&self->instruction));
}

static bool is_within(struct debuggee *debuggee, const char *function) {
    struct target *target = &gdb_debuggee_of(debuggee)->target;
    gdb_send(&target->gdb, "-stack-list-frames --thread %" PRIu64 " 0 %d",
             gdb_debuggee_of(debuggee)->thread, DEEPEST_STACK);
    const struct mi_value *frames = mi_find(target_answer(target, target->gdb.sent), "stack");
    struct function_pattern pattern;
    function_pattern_open(&pattern, function);
    bool is_found = false;
    for (const struct mi_value *frame = NULL; !is_found && (frame = mi_next(frames, frame));)
        is_found = function_pattern_matches_name(&pattern, mi_text(frame, "func"));
    function_pattern_free(&pattern);
    return is_found;
}

static struct register_value read_register(struct debuggee *debuggee, const char *name) {
    return register_read(&gdb_debuggee_of(debuggee)->target, gdb_debuggee_of(debuggee)->thread,
                         name);
}

static void write_register(struct debuggee *debuggee, const char *name,
                           const struct register_value *value) {
    register_write(&gdb_debuggee_of(debuggee)->target, gdb_debuggee_of(debuggee)->thread, name,
                   value);
}

static void list_general(struct debuggee *debuggee, struct candidates *general) {
    struct general_registers all;
    general_registers_read(&gdb_debuggee_of(debuggee)->target, gdb_debuggee_of(debuggee)->thread,
                           &all);
    *general = all.names;
}

/* These two go by the instruction that locate() has just read. */
static void list_addressing(struct debuggee *debuggee, struct candidates *addressing) {
    struct candidates general;
    list_general(debuggee, &general);
    operands_list_addressing(buffer_span(&gdb_debuggee_of(debuggee)->instruction), &general,
                             addressing);
}

static bool step_for_results(struct debuggee *debuggee, struct candidates *written) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    struct span instruction = buffer_span(&self->instruction);
    struct general_registers before;
    struct general_registers after;
    struct candidates others = {.count = 0};
    struct register_value values[MOST_OTHER_OPERANDS];
    general_registers_read(&self->target, self->thread, &before);
    operands_list_others(instruction, &before.names, &others);
    others.count = MIN(others.count, MOST_OTHER_OPERANDS);
    for (size_t i = 0; i < others.count; i++)
        values[i] = read_register(debuggee, others.names[i]);
    if (!step(debuggee))
        return false;
    general_registers_read(&self->target, self->thread, &after);
    for (size_t i = 0; i < MIN(before.names.count, after.names.count); i++) {
        struct span name = span_of(before.names.names[i]);
        if (before.values[i] != after.values[i] &&
            (!span_ends(name, "sp") || span_contains(instruction, name.data)))
            candidates_add(written, name);
    }
    for (size_t i = 0; i < others.count; i++) {
        struct register_value now = read_register(debuggee, others.names[i]);
        if (!values_are_equal(&now, &values[i]))
            candidates_add(written, span_of(others.names[i]));
    }
    return true;
}

/* A server that we did not start is left as it is, for the next run to reset. */
static void end(struct debuggee *debuggee) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    struct target *target = &self->target;
    if (self->program.remote && !is_piped(debuggee) && target->threads.count &&
        target_interrupt(target)) {
        gdb_send(&target->gdb, "-target-disconnect");
        target_settle(target);
    }
    if (self->program.remote && target->exited)
        gdb_close(&target->gdb); /* which waits for the server's last words */
    process_kill_descendants();
    target_free(target);
    end_condition_free(&self->end);
    live_run_free(&self->run);
    trace_writer_free(&self->writer);
    buffer_free(&self->remote);
    buffer_free(&self->instruction);
}

static const struct debuggee_ops ops = {
    .finest_ns = NS_PER_MS,
    .most_stops = 2000,
    .start = start,
    .run_for = run_for,
    .step = step,
    .step_for_results = step_for_results,
    .run_to_call = run_to_call,
    .run_to_end = run_to_end,
    .locate = locate,
    .is_within = is_within,
    .list_general = list_general,
    .list_addressing = list_addressing,
    .read = read_register,
    .write = write_register,
    .end = end,
};

struct debuggee *gdb_debuggee_open(void) {
    static struct gdb_debuggee self = {.debuggee.ops = &ops};
    return &self.debuggee;
}
