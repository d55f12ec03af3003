/* A run under a GDB of its own. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "inject/gdb/operands.h"
#include "inject/streams.h"
#include "live/gdb/connect.h"
#include "live/gdb/end_condition.h"
#include "live/gdb/entry_watch.h"
#include "live/gdb/registers.h"
#include "live/process.h"
#include "readers/gdb/steps.h"

enum { MOST_OTHER_OPERANDS = 4 };

struct driven {
    struct subject subject;
    struct live_program program;
    struct live_run run;
    struct trace_writer writer; /* which is never opened */
    struct target target;
    struct end_condition end;
    struct buffer remote, instruction;
    uint64_t thread;
};

static struct driven *driven_of(struct subject *subject) {
    return (struct driven *)subject;
}

static bool is_piped(const struct subject *subject) {
    return span_starts(span_of(subject->plan->program.remote), "|");
}

/* What is worth a warning in a trace would be repeated for every run here. */
__attribute__((format(printf, 1, 2))) static void say_nothing(const char *format, ...) {
    (void)format;
}

static bool start(struct subject *subject) {
    struct driven *driven = driven_of(subject);
    *driven = (struct driven){*subject, .program = subject->plan->program};
    driven->program.say = say_nothing;
    driven->program.symbols = NULL;
    if (is_piped(subject)) { /* GDB would mix what the server's program prints with its own words */
        buffer_printf(&driven->remote, "| exec 2>%s; %s",
                      path_of_fd(subject->streams[STDOUT_FILENO]).text, driven->program.remote + 1);
        driven->program.remote = buffer_text(&driven->remote);
    }
    live_run_init(&driven->run, UNKNOWN);
    trace_writer_init(&driven->writer);
    driven->run.launch.streams = subject->streams;
    driven->target = target_for(&driven->program, &driven->run, &driven->writer, subject->error);
    driven->end.target = &driven->target;
    if (!connect_to_program(&driven->target))
        return false;
    live_run_begin(&driven->run);
    connect_skip_loader(&driven->target);
    driven->thread = driven->target.stop.thread;
    return end_condition_set(&driven->end);
}

/* Firmware has few ways to print, so the values that it ends with count as output too. */
static void write_arguments(struct driven *driven) {
    struct span text = target_console(&driven->target, driven->target.stop.thread, "info args");
    if (span_contains(text, " = "))
        write_fully(driven->subject.streams[STDERR_FILENO], text);
}

static void find_ending(struct driven *driven) {
    struct target *target = &driven->target;
    target_find_ending(target);
    target_reap_command(target);
    if (!target->ending.size)
        buffer_add_text(&target->ending,
                        target->lost_gdb ? "the loss of GDB" : "the loss of the target");
}

/* Call it after each stop. */
static bool has_ended(struct driven *driven) {
    struct target *target = &driven->target;
    if (driven->subject.ending[0])
        return true;
    if (!end_condition_is_met(&driven->end) && target_is_there(target) && !target->has_refused)
        return false;
    if (!target_is_there(target) || target->has_refused)
        find_ending(driven);
    else if (driven->end.is_reached)
        write_arguments(driven);
    snprintf(driven->subject.ending, ENDING_BYTES, "%s", buffer_text(&target->ending));
    return true;
}

/* True if it stopped at a breakpoint, a load or an exec, and has not ended. */
static bool run_until(struct driven *driven, uint64_t deadline_ns) {
    struct target *target = &driven->target;
    if (driven->subject.ending[0])
        return false;
    uint64_t start_ns = clock_now();
    target_resume(target);
    bool is_caught = target_run_until(target, MIN(deadline_ns, driven->subject.deadline_ns), true);
    driven->subject.spent_ns += clock_now() - start_ns;
    driven->thread = target->stop.thread;
    return !has_ended(driven) && is_caught;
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

static void pick_thread(struct driven *driven, const pid_list *running) {
    uint64_t fit = 0;
    target_describe(&driven->target);
    VECTOR_EACH (thread, &driven->target.threads) {
        const struct mi_thread *known = mi_session_thread(&driven->target.session, thread->number);
        bool is_fit = !running->count;
        VECTOR_EACH (tid, running)
            is_fit |= known && known->lwp == (uint64_t)*tid;
        if (is_fit && !dice_below(&driven->subject.threads, ++fit))
            driven->thread = thread->number;
    }
}

static bool run_for(struct subject *subject, uint64_t ns) {
    struct driven *driven = driven_of(subject);
    for (uint64_t end_ns = clock_now() + ns; run_until(driven, end_ns);)
        continue;
    pid_list running = {0};
    list_running(&driven->target, &running);
    bool is_held = !subject->ending[0] && target_interrupt(&driven->target);
    is_held = !has_ended(driven) && is_held && clock_now() < subject->deadline_ns;
    if (is_held)
        pick_thread(driven, &running);
    VECTOR_FREE(&running);
    return is_held;
}

static bool step(struct subject *subject) {
    struct driven *driven = driven_of(subject);
    driven->run.end_ns = subject->deadline_ns;
    bool has_stepped = target_step(&driven->target, driven->thread);
    driven->run.end_ns = UNKNOWN;
    return !has_ended(driven) && has_stepped && driven->target.stop.thread == driven->thread;
}

static uint64_t run_to_call(struct subject *subject, const char *function, uint64_t calls) {
    struct driven *driven = driven_of(subject);
    struct target *target = &driven->target;
    struct entry_watch watch = {target, .function = function};
    entry_watch_arm(&watch);
    if (!watch.is_found) {
        target_console(target, 0, "catch load");
        target_console(target, 0, "catch exec");
    }
    bool is_at_start = !subject->spent_ns;
    if (is_at_start) /* a board waits at the first instruction of its reset handler */
        entry_watch_notice(&watch);
    while (watch.calls < calls && run_until(driven, UNKNOWN)) {
        if (target->stop.cause == STOPPED_AT_BREAKPOINT)
            entry_watch_notice(&watch);
        entry_watch_arm(&watch);
    }
    entry_watch_disarm(&watch);
    subject->knows_function = watch.is_found;
    return watch.calls;
}

static void run_to_end(struct subject *subject) {
    struct driven *driven = driven_of(subject);
    while (run_until(driven, UNKNOWN))
        continue;
    if (!subject->ending[0] && driven->end.is_cortex_m && target_interrupt(&driven->target))
        has_ended(driven); /* it may be in a fault handler that has no breakpoint */
}

static void locate(struct subject *subject, struct spot *spot) {
    struct driven *driven = driven_of(subject);
    struct span line = target_console(&driven->target, driven->thread, "x/i $pc");
    struct frame_text place = {0};
    struct span text = {0};
    span_split(line, "\n", &line, NULL);
    step_parse(line, &place, &text);
    driven->instruction.size = 0;
    for (struct span word; (word = span_take_word(&text)).size;)
        buffer_printf(&driven->instruction, "%.*s%s", SPAN_FORMAT(word), text.size ? " " : "");
    *spot = (struct spot){driven->thread, .address = place.address};
    snprintf(spot->function, sizeof spot->function, "%.*s", SPAN_FORMAT(place.function));
    snprintf(spot->instruction, sizeof spot->instruction, "%s", buffer_text(&driven->instruction));
}

static bool is_within(struct subject *subject, const char *function) {
    struct target *target = &driven_of(subject)->target;
    gdb_send(&target->gdb, "-stack-list-frames --thread %" PRIu64 " 0 %d",
             driven_of(subject)->thread, DEEPEST_STACK);
    const struct mi_value *frames = mi_find(target_answer(target, target->gdb.sent), "stack");
    for (const struct mi_value *frame = NULL; (frame = mi_next(frames, frame));)
        if (name_is_of(mi_text(frame, "func"), function))
            return true;
    return false;
}

static struct register_value read_register(struct subject *subject, const char *name) {
    return register_read(&driven_of(subject)->target, driven_of(subject)->thread, name);
}

static void write_register(struct subject *subject, const char *name,
                           const struct register_value *value) {
    register_write(&driven_of(subject)->target, driven_of(subject)->thread, name, value);
}

static void list_general(struct subject *subject, struct candidates *general) {
    struct general_registers all;
    general_registers_read(&driven_of(subject)->target, driven_of(subject)->thread, &all);
    *general = all.names;
}

/* These two go by the instruction that locate() has just read. */
static void list_addressing(struct subject *subject, struct candidates *addressing) {
    struct candidates general;
    list_general(subject, &general);
    operands_list_addressing(buffer_span(&driven_of(subject)->instruction), &general, addressing);
}

static bool step_for_results(struct subject *subject, struct candidates *written) {
    struct driven *driven = driven_of(subject);
    struct span instruction = buffer_span(&driven->instruction);
    struct general_registers before;
    struct general_registers after;
    struct candidates others = {.count = 0};
    struct register_value values[MOST_OTHER_OPERANDS];
    general_registers_read(&driven->target, driven->thread, &before);
    operands_list_others(instruction, &before.names, &others);
    others.count = MIN(others.count, MOST_OTHER_OPERANDS);
    for (size_t i = 0; i < others.count; i++)
        values[i] = read_register(subject, others.names[i]);
    if (!step(subject))
        return false;
    general_registers_read(&driven->target, driven->thread, &after);
    for (size_t i = 0; i < MIN(before.names.count, after.names.count); i++) {
        struct span name = span_of(before.names.names[i]);
        if (before.values[i] != after.values[i] &&
            (!span_ends(name, "sp") || span_contains(instruction, name.data)))
            candidates_add(written, name);
    }
    for (size_t i = 0; i < others.count; i++) {
        struct register_value now = read_register(subject, others.names[i]);
        if (!values_are_equal(&now, &values[i]))
            candidates_add(written, span_of(others.names[i]));
    }
    return true;
}

/* A server that we did not start is left as it is, for the next run to reset. */
static void end(struct subject *subject) {
    struct driven *driven = driven_of(subject);
    struct target *target = &driven->target;
    if (driven->program.remote && !is_piped(subject) && target->threads.count &&
        target_interrupt(target)) {
        gdb_send(&target->gdb, "-target-disconnect");
        target_settle(target);
    }
    if (driven->program.remote && target->exited)
        gdb_close(&target->gdb); /* which waits for the server's last words */
    process_kill_descendants();
    target_free(target);
    end_condition_free(&driven->end);
    live_run_free(&driven->run);
    trace_writer_free(&driven->writer);
    buffer_free(&driven->remote);
    buffer_free(&driven->instruction);
}

static const struct subject_kind kind = {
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

struct subject *gdb_subject(void) {
    static struct driven driven = {.subject.kind = &kind};
    return &driven.subject;
}
