#include "live/gdb/target.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "live/process.h"

#define STRAGGLER_NS (500 * NS_PER_MS) /* a program in a disk wait or in vfork cannot stop */

static bool has_client_failed(const struct target *target) {
    return target->client.has_failed && target->client.has_failed(target->client.context);
}

static void tell_of_wait(const struct target *target) {
    if (target->client.while_waiting)
        target->client.while_waiting(target->client.context);
}

bool target_goes_on(const struct target *target) {
    return target_is_there(target) && !target->has_refused && !has_client_failed(target) &&
           clock_now() < target->run->end_ns;
}

__attribute__((format(printf, 3, 0))) static const struct mi_value *
ask(struct target *target, const char *command, const char *format, va_list arguments) {
    char *argument = NULL;
    if (vasprintf(&argument, format, arguments) < 0) {
        memory_note_failure();
        return NULL;
    }
    gdb_send_quoted(&target->gdb, command, argument);
    free(argument);
    return target_answer(target, target->gdb.sent);
}

struct span target_console(struct target *target, uint64_t thread, const char *format, ...) {
    char command[64] = "-interpreter-exec console";
    if (thread)
        snprintf(command, sizeof command, "-interpreter-exec --thread %" PRIu64 " console", thread);
    va_list arguments;
    va_start(arguments, format);
    bool is_done = ask(target, command, format, arguments);
    va_end(arguments);
    return is_done ? buffer_span(&target->console) : span_of("");
}

struct span target_evaluate(struct target *target, uint64_t thread, size_t frame,
                            const char *format, ...) {
    char command[128];
    snprintf(command, sizeof command,
             "-data-evaluate-expression --language c --thread %" PRIu64 " --frame %zu", thread,
             frame);
    va_list arguments;
    va_start(arguments, format);
    const struct mi_value *answer = ask(target, command, format, arguments);
    va_end(arguments);
    return mi_text(answer, "value");
}

bool target_register(struct target *target, uint64_t thread, size_t frame, const char *name,
                     uint64_t *value) {
    return span_to_decimal(target_evaluate(target, thread, frame, "(unsigned long)$%s", name),
                           value);
}

bool target_cortex_m_status(struct target *target, uint64_t thread, uint64_t *status) {
    return target_register(target, thread, 0, "xpsr", status) ||
           target_register(target, thread, 0, "xPSR", status); /* older OpenOCD */
}

bool target_break_at(struct target *target, uint64_t address, uint64_t *number,
                     uint64_t *placed_at) {
    gdb_send(&target->gdb, "-break-insert *0x%" PRIx64, address);
    const struct mi_value *breakpoint = mi_find(target_answer(target, target->gdb.sent), "bkpt");
    return span_to_decimal(mi_text(breakpoint, "number"), number) &&
           span_to_address(mi_text(breakpoint, "addr"), placed_at);
}

bool target_reap_command(struct target *target) {
    struct launch *launch = &target->run->launch;
    if (!launch->pid || !target->exited || !launch_wait(launch, clock_now() + NS_PER_SECOND))
        return false;
    target->ending.size = 0;
    process_add_ending(&target->ending, launch->status);
    return true;
}

bool target_interrupt(struct target *target) {
    /* QEMU hangs up if the signal comes while it still waits to be told to run. */
    if (target->qemu && target->running && target->answered_token < target->resume_token)
        target_answer(target, target->resume_token);
    if (target->running && !target->owes_interrupt && target_is_there(target)) {
        target->owes_interrupt = true;
        if (!target->program->remote)
            kill((pid_t)target->session.pid, SIGSTOP);
        else if (target->qemu)
            kill(target->qemu, SIGINT);
        else
            gdb_send(&target->gdb, "-exec-interrupt");
    }
    uint64_t deadline_ns = clock_now() + STRAGGLER_NS;
    while (target->running && target_is_there(target) && target_listen(target, deadline_ns))
        continue;
    return !target->running && target_is_there(target);
}

void target_resume(struct target *target) {
    pid_t pid = (pid_t)target->session.pid;
    target->is_suspended = target->is_suspended && !target->program->remote &&
                           !thread_has_signal(pid, "ShdPnd", SIGCONT) && !target_has_ended(target);
    if (target->running || target->is_suspended)
        return;
    if (target->stop.signal[0])
        gdb_send(&target->gdb, "-interpreter-exec --thread %" PRIu64 " console \"signal %s&\"",
                 target->stop.thread, target->stop.signal);
    else
        gdb_send(&target->gdb, "-exec-continue");
    target->resume_token = target->gdb.sent;
    target->running = true;
}

bool target_step(struct target *target, uint64_t thread) {
    gdb_send(&target->gdb, "-exec-step-instruction --thread %" PRIu64, thread);
    target->resume_token = target->gdb.sent;
    target->running = true;
    while (target_goes_on(target) && target->running) {
        target_listen(target, clock_now() + IDLE_WAKE_NS);
        tell_of_wait(target);
    }
    return target_goes_on(target) && !target->stop.signal[0];
}

bool target_step_alone(struct target *target, uint64_t thread) {
    gdb_send(&target->gdb, "-gdb-set scheduler-locking step");
    bool has_stepped = target_step(target, thread);
    gdb_send(&target->gdb, "-gdb-set scheduler-locking off");
    return has_stepped;
}

void target_begin(struct target *target) {
    target_resume(target);
    live_run_begin(target->run);
}

bool target_run_until(struct target *target, uint64_t deadline_ns, bool to_breakpoint) {
    while (target_goes_on(target) && clock_now() < deadline_ns) {
        if (!target->running && to_breakpoint && target->stop.cause)
            return true;
        target_resume(target);
        tell_of_wait(target);
        uint64_t wake_ns = clock_now() + IDLE_WAKE_NS;
        target_listen(target, MIN(deadline_ns, MIN(target->run->end_ns, wake_ns)));
    }
    return false;
}

void target_describe(struct target *target) {
    modules_update(target);
    bool has_new = false;
    VECTOR_EACH (thread, &target->threads) {
        has_new |= !thread->is_described;
        thread->is_described = true;
    }
    if (!has_new)
        return;
    gdb_send(&target->gdb, "-thread-info");
    mi_session_take_threads(&target->session,
                            mi_find(target_answer(target, target->gdb.sent), "threads"));
}

void target_warn(struct target *target, const char *format, ...) {
    char message[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (target->client.warn)
        target->client.warn(target->client.context, message);
}

struct target target_for(const struct live_program *program, struct live_run *run,
                         struct trace_writer *writer, tracemill_error *error) {
    return (struct target){program, run, writer, error,
                           .session = {.processes = &writer->processes, .full_paths = true}};
}

void target_free(struct target *target) {
    buffer_free(&target->ending);
    gdb_close(&target->gdb);
    mi_session_free(&target->session);
    modules_free(&target->modules);
    VECTOR_FREE(&target->threads);
    buffer_free(&target->console);
    buffer_free(&target->sentence);
    buffer_free(&target->scratch);
    buffer_free(&target->failure);
}
