/* A recording from start to end, and the state that it leaves the program in. */
#include "record/record.h"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/connect.h"
#include "record/modes.h"

#define EXIT_GRACE_NS (2 * NS_PER_SECOND)

enum { SIGNALLED_STATUS = 128, MOST_TRIES = 20 };

static bool set_breakpoints(struct target *target, uint64_t *first, uint64_t *last) {
    const struct record_plan *plan = target->plan;
    for (size_t i = 0; i < plan->function_count; i++) {
        gdb_send_quoted(&target->gdb, "-break-insert -f --function", plan->functions[i]);
        const struct mi_value *breakpoint =
            mi_find(target_answer(target, target->gdb.sent), "bkpt");
        if (!span_to_decimal(mi_text(breakpoint, "number"), last))
            return fail(target->error, TRACEMILL_USAGE, "cannot break at %s: %s",
                        plan->functions[i], buffer_text(&target->failure));
        *first = *last - i;
        if (mi_find(breakpoint, "pending") && *last < 64)
            target->unresolved_breakpoints |= UINT64_C(1) << *last;
    }
    return true;
}

static void note_command(struct target *target) {
    struct buffer *text = &target->scratch;
    text->size = 0;
    for (const char *const *word = target->plan->command; word && *word; word++)
        buffer_printf(text, "%s%s", text->size ? " " : "", *word);
    if (text->size)
        batch_note(&target->writer.batch, span_of(NOTE_COMMAND), buffer_span(text));
}

static bool open_sink(struct target *target) {
    note_command(target);
    if (!trace_writer_open(&target->writer, target->plan->format, target->plan->sink, "record"))
        return false;
    target_save(target);
    return !target->failed;
}

static bool run_mode(struct target *target) {
    const struct record_plan *plan = target->plan;
    uint64_t first = 0;
    uint64_t last = 0;
    if (!set_breakpoints(target, &first, &last) || !open_sink(target))
        return false;
    if (plan->steps) {
        record_steps(target);
    } else if (plan->function_count) {
        record_calls(target, last);
    } else {
        if (plan->command || plan->remote)
            connect_skip_loader(target);
        record_samples(target);
    }
    target->result->elapsed_ns = target_time(target, clock_now());
    for (size_t i = 0; i < plan->function_count && first + i < 64; i++)
        if (target->unresolved_breakpoints >> (first + i) & 1)
            plan->say("warning: no function %s was found in the program or its libraries",
                      plan->functions[i]);
    return !target->failed;
}

/* Hands back any signal that a stop took from the program, and detaches with it running. */
static void let_go(struct target *target, pid_t pid) {
    target->is_ours = false;
    target->end_ns = clock_now();
    /* A stop for another reason leaves our interrupt pending, and it must not outlive GDB. */
    for (int tries = 0; target_interrupt(target) && tries < MOST_TRIES &&
                        (target->owes_interrupt || target->stop.signal[0]);
         tries++) {
        target_resume(target);
        target_settle(target);
    }
    if (target_is_there(target) && target->threads.count) {
        gdb_send(&target->gdb, "-target-detach");
        target_settle(target);
    }
    gdb_close(&target->gdb);
    /* A GDB that died may have left a SIGSTOP on its way, which SIGCONT discards. */
    bool is_stopped = pid && process_status(pid, "State", &target->scratch) &&
                      span_starts(buffer_span(&target->scratch), "T");
    if (pid && !target->exited && (target->lost_gdb || target->owes_interrupt || is_stopped))
        kill(pid, SIGCONT);
}

/* A command ends with its recording. Returns the status to pass on. */
static int end_command(const struct target *target, pid_t pid) {
    int status = 0;
    bool ended_by_us = false;
    if (!process_wait(pid, target->exited ? UNKNOWN : 0, &status)) {
        ended_by_us = !target->user_signal;
        if (!target->user_signal_was_typed)
            kill(pid, ended_by_us ? SIGTERM : target->user_signal);
        if (!process_wait(pid, clock_now() + EXIT_GRACE_NS, &status)) {
            kill(pid, SIGKILL);
            process_wait(pid, UNKNOWN, &status);
        }
    }
    return ended_by_us           ? 0
           : WIFSIGNALED(status) ? SIGNALLED_STATUS + WTERMSIG(status)
                                 : WEXITSTATUS(status);
}

bool record(const struct record_plan *plan, struct record_result *result, tracemill_error *error) {
    /* They stay blocked afterwards: one that came late must not cut short the closing message. */
    sigset_t endings;
    sigset_t mask;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    sigprocmask(SIG_BLOCK, &endings, &mask);

    struct target target = {.plan = plan,
                            .result = result,
                            .error = error,
                            .end_ns = UNKNOWN,
                            .session.full_paths = true,
                            .signal_fd = signalfd(-1, &endings, SFD_CLOEXEC)};
    trace_writer_init(&target.writer);
    target.session.processes = &target.writer.processes;
    struct launch launch = {.fd = -1};
    bool recorded = connect_to_program(&target, &launch, &mask);
    int guardian = recorded && !plan->remote ? guardian_start((pid_t)target.session.pid) : -1;
    recorded = recorded && run_mode(&target);
    result->lost_gdb = target.lost_gdb && !target.exited;
    let_go(&target, plan->command ? launch.pid : guardian >= 0 ? plan->pid : 0);
    guardian_dismiss(guardian);
    recorded = recorded && trace_writer_finish(&target.writer);
    if (launch.fd >= 0)
        close(launch.fd);
    if (launch.pid)
        result->exit_status = end_command(&target, launch.pid);
    close(target.signal_fd);
    target_free(&target);
    return recorded;
}
