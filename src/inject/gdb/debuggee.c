/* A run under a GDB of its own. */
#include "inject/gdb/debuggee.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "inject/files.h"
#include "inject/gdb/operands.h"
#include "live/gdb/connect.h"
#include "live/gdb/registers.h"
#include "live/process.h"

enum { MOST_OTHER_OPERANDS = 4 };

static bool is_piped(const struct debuggee *debuggee) {
    return span_starts(span_of(debuggee->plan->program.remote), "|");
}

/* What is worth a warning in a trace would be repeated for every run here. */
__attribute__((format(printf, 1, 2))) static void say_nothing(const char *format, ...) {
    (void)format;
}

/* GDB would mix what a piped server prints with its own words, so that gets our output. */
static bool connect_with_output(struct gdb_debuggee *self) {
    int output = is_piped(&self->debuggee) ? dup(self->debuggee.streams[STDOUT_FILENO]) : -1;
    if (output >= 0) {
        buffer_printf(&self->own.remote, "| exec 2>%s; %s", path_of_fd(output).text,
                      self->own.program.remote + 1);
        self->own.program.remote = buffer_text(&self->own.remote);
    }
    bool is_connected = connect_to_program(self->target);
    if (output >= 0)
        close(output);
    return is_connected;
}

static bool start(struct debuggee *debuggee) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    struct live_run *run = &self->own.run;
    *self = (struct gdb_debuggee){*debuggee, &self->own.target, .end.target = &self->own.target,
                                  .own.program = debuggee->plan->program};
    self->own.program.say = say_nothing;
    self->own.program.symbols = NULL;
    live_run_init(run, UNKNOWN);
    close(run->signal_fd); /* the user's signals go to the campaign, so any here is the program's */
    run->signal_fd = -1;
    run->launch.streams = debuggee->streams;
    trace_writer_init(&self->own.writer);
    *self->target = target_for(&self->own.program, run, &self->own.writer, debuggee->error);
    if (!connect_with_output(self))
        return false;
    live_run_begin(run);
    connect_skip_loader(self->target);
    self->thread = self->target->stop.thread;
    gdb_describe_machine(self);
    return end_condition_set(&self->end);
}

/* Firmware has few ways to print, so the values that it ends with count as output too. */
static void write_arguments(struct gdb_debuggee *self) {
    struct span text = target_console(self->target, self->target->stop.thread, "info args");
    if (span_contains(text, " = "))
        write_fully(self->debuggee.streams[STDERR_FILENO], text);
}

static void find_ending(struct gdb_debuggee *self) {
    struct target *target = self->target;
    target_find_ending(target);
    target_reap_command(target);
    if (!target->ending.size)
        buffer_add_text(&target->ending,
                        target->lost_gdb ? "the loss of GDB" : "the loss of the target");
}

/* Call it after each stop. */
static bool has_ended(struct gdb_debuggee *self) {
    struct target *target = self->target;
    if (self->debuggee.ending[0])
        return true;
    if (target != &self->own.target) /* its owner sees to the end */
        return !target_goes_on(target);
    if (!end_condition_is_met(&self->end) && target_is_there(target) && !target->has_refused)
        return false;
    if (!target_is_there(target) || target->has_refused)
        find_ending(self);
    else if (self->end.is_reached)
        write_arguments(self);
    snprintf(self->debuggee.ending, ENDING_BYTES, "%s", buffer_text(&target->ending));
    return true;
}

bool gdb_run_until(struct gdb_debuggee *self, uint64_t deadline_ns) {
    struct target *target = self->target;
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
    target_describe(self->target);
    VECTOR_EACH (thread, &self->target->threads) {
        const struct mi_thread *known = mi_session_thread(&self->target->session, thread->number);
        bool is_fit = !running->count;
        VECTOR_EACH (tid, running)
            is_fit |= known && known->lwp == (uint64_t)*tid;
        if (is_fit && !random_below(&self->debuggee.threads, ++fit))
            self->thread = thread->number;
    }
}

static bool run_for(struct debuggee *debuggee, uint64_t ns) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    gdb_disarm(self);
    self->has_moved = true;
    self->is_resolved = false;
    for (uint64_t end_ns = clock_now() + ns; gdb_run_until(self, end_ns);)
        continue;
    pid_list running = {0};
    list_running(self->target, &running);
    bool is_held = !debuggee->ending[0] && target_interrupt(self->target);
    is_held = !has_ended(self) && is_held && clock_now() < debuggee->deadline_ns;
    if (is_held)
        pick_thread(self, &running);
    VECTOR_FREE(&running);
    return is_held;
}

bool gdb_owner_pauses(const struct gdb_debuggee *self) {
    const struct fault_replay *replay = self->target->program->replay;
    return replay && replay->pauses_at &&
           replay->pauses_at(replay->context, self->target->stop.address);
}

/* GDB takes several steps far sooner than we can ask for each. */
static uint64_t step(struct debuggee *debuggee, uint64_t most) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    struct target *target = self->target;
    if (self->is_paused)
        return 0;
    most = target->program->replay ? 1 : most;
    gdb_disarm(self);
    self->has_moved = true;
    /* At each step GDB would read the code around it from a remote target, dozens of times. */
    bool trusts_file = target->program->exe && !target->runs_other_build;
    if (trusts_file)
        gdb_send(&target->gdb, "-gdb-set trust-readonly-sections on");
    gdb_send(&target->gdb, "-exec-step-instruction --thread %" PRIu64 " %" PRIu64, self->thread,
             most);
    target->resume_token = target->gdb.sent;
    target->running = true;
    while (target->running && target_goes_on(target) && clock_now() < debuggee->deadline_ns)
        target_listen(target, clock_now() + IDLE_WAKE_NS);
    if (trusts_file)
        gdb_send(&target->gdb, "-gdb-set trust-readonly-sections off");
    bool has_stepped = !has_ended(self) && !target->running && !target->stop.signal[0] &&
                       target->stop.thread == self->thread && (most == 1 || !target->stop.cause);
    self->is_paused = gdb_owner_pauses(self);
    return has_stepped ? most : 0;
}

/* Traced, a program gets the signals that it ignores, and those can cut its waits short. */
static bool let_go(struct gdb_debuggee *self) {
    struct target *target = self->target;
    const struct live_program *program = target->program;
    if (program->remote || program->until || program->gdb_commands.count || target->running ||
        target->owes_interrupt || target->stop.signal[0] || self->debuggee.ending[0])
        return false;
    gdb_send(&target->gdb, "-target-detach");
    return target_settle(target);
}

static void await_exit(struct gdb_debuggee *self) {
    struct debuggee *debuggee = &self->debuggee;
    struct buffer ending = {0};
    uint64_t start_ns = clock_now();
    if (launch_wait(&self->own.run.launch, debuggee->deadline_ns))
        process_add_ending(&ending, self->own.run.launch.status);
    debuggee->spent_ns += clock_now() - start_ns;
    snprintf(debuggee->ending, ENDING_BYTES, "%s", buffer_text(&ending));
    buffer_free(&ending);
}

static void run_to_end(struct debuggee *debuggee) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    gdb_disarm(self);
    if (let_go(self)) {
        await_exit(self);
        return;
    }
    while (gdb_run_until(self, UNKNOWN))
        continue;
    if (!debuggee->ending[0] && self->end.is_cortex_m && target_interrupt(self->target))
        has_ended(self); /* it may be in a fault handler that has no breakpoint */
}

static struct register_value read_register(struct debuggee *debuggee, const char *name) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    return register_read(self->target, self->thread, name);
}

static void write_register(struct debuggee *debuggee, const char *name,
                           const struct register_value *value) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    register_write(self->target, self->thread, name, value);
    if (!strcmp(name, "pc") && self->thread == self->target->stop.thread)
        self->target->stop.address = value_number(*value);
}

static void read_general(struct debuggee *debuggee, struct general_registers *general) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    general_registers_read(self->target, self->thread, general);
}

static void list_addressing(struct debuggee *debuggee, struct candidates *addressing) {
    struct general_registers general;
    read_general(debuggee, &general);
    operands_list_addressing(buffer_span(&gdb_debuggee_of(debuggee)->instruction), &general.names,
                             addressing);
}

/* A result is the destination, and any other register whose value changed. */
static bool step_for_results(struct debuggee *debuggee, struct candidates *written) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    struct span instruction = buffer_span(&self->instruction);
    struct general_registers before;
    struct general_registers after;
    struct candidates others = {.count = 0};
    struct register_value values[MOST_OTHER_OPERANDS];
    general_registers_read(self->target, self->thread, &before);
    operands_list_others(instruction, &before.names, &others);
    others.count = MIN(others.count, MOST_OTHER_OPERANDS);
    for (size_t i = 0; i < others.count; i++)
        values[i] = read_register(debuggee, others.names[i]);
    if (!step(debuggee, 1))
        return false;
    general_registers_read(self->target, self->thread, &after);
    operands_list_destination(instruction, &before.names, &others, written);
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
    struct target *target = self->target;
    if (self->own.program.remote && !is_piped(debuggee) && target->threads.count &&
        target_interrupt(target)) {
        gdb_send(&target->gdb, "-target-disconnect");
        target_settle(target);
    }
    if (self->own.program.remote && target->exited)
        gdb_close(&target->gdb); /* which waits for the server's last words */
    process_kill_descendants();
    target_free(target);
    live_run_free(&self->own.run);
    trace_writer_free(&self->own.writer);
    buffer_free(&self->own.remote);
    gdb_debuggee_free(self);
}

static const struct debuggee_ops ops = {
    .finest_ns = NS_PER_MS,
    .most_stops = 2000,
    .fresh_starts = 4,
    .start = start,
    .run_for = run_for,
    .step = step,
    .step_for_results = step_for_results,
    .run_to = gdb_run_to,
    .run_to_end = run_to_end,
    .address = gdb_address,
    .tid = gdb_tid,
    .locate = gdb_locate,
    .is_at = gdb_is_at,
    .is_within = gdb_is_within,
    .modules = gdb_modules,
    .read_general = read_general,
    .list_addressing = list_addressing,
    .read = read_register,
    .write = write_register,
    .list_sections = gdb_list_sections,
    .read_memory = gdb_read_memory,
    .write_memory = gdb_write_memory,
    .end = end,
};

struct debuggee *gdb_debuggee_open(void) {
    static struct gdb_debuggee self = {.debuggee.ops = &ops};
    return &self.debuggee;
}

void gdb_debuggee_borrow(struct gdb_debuggee *self, struct target *target,
                         const struct inject_plan *plan) {
    *self = (struct gdb_debuggee){{&ops, plan, .error = target->error, .deadline_ns = UNKNOWN},
                                  target,
                                  .thread = target->stop.thread};
    gdb_describe_machine(self);
}

void gdb_debuggee_free(struct gdb_debuggee *self) {
    end_condition_free(&self->end);
    buffer_free(&self->instruction);
    VECTOR_FREE(&self->addresses);
    VECTOR_FREE(&self->breakpoints);
    VECTOR_FREE(&self->modules);
}
