/* Answers each stop of a traced thread so that it goes on as if it were not traced. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/native/waits.h"
#include "live/signals.h"
#include "record/native/stop_status.h"
#include "record/native/tracer.h"

/* A stop that takes longer to come has waited for a processor, as the thread would have anyway. */
#define LONGEST_STOPPING_NS (200 * UINT64_C(1000))

enum { FIRST_LIBC_SIGNAL = 32, LAST_LIBC_SIGNAL = 33 };

bool stops_request(struct tracer *tracer, struct tracee *tracee) {
    if (!tracee->is_interrupted && tracee_seize(tracer, tracee) &&
        !ptrace(PTRACE_INTERRUPT, tracee->who.tid, 0, 0))
        tracee_set_interrupted(tracer, tracee, true);
    return tracee->is_interrupted;
}

static void take_signal(struct tracer *tracer, struct tracee *tracee, int signal) {
    uint64_t now_ns = clock_now();
    if (tracee->is_loose || (signal >= FIRST_LIBC_SIGNAL && signal <= LAST_LIBC_SIGNAL))
        return;
    entry_queue_add(&tracer->queue,
                    (struct entry){live_run_time(&tracer->recording->run, now_ns),
                                   .type = TRACEMILL_SIGNAL, .who = tracee->who, .number = signal});
    /* Each SIGCHLD follows a fork, which costs more. */
    tracee->is_loose = signal != SIGCHLD && signals_are_too_many(&tracee->signal_debt_ns);
    if (!tracee->is_loose)
        return;
    tracee_catch_up(tracer, tracee);
    entry_queue_warn(
        &tracer->queue,
        "%s gets too many signals to stop for each, so not all are in the trace; it is "
        "sampled as before",
        tracee->who.process);
}

/* A stop cuts a call short. So does an ignored signal, which only a traced thread ever gets. */
static void mend_call(struct tracer *tracer, struct tracee *tracee, struct stop stop,
                      struct user_regs_struct state) {
    if ((long)state.orig_rax < 0 || !is_64_bit_code(&state))
        return;
    uint64_t now_ns = clock_now();
    uint64_t timeslices = stop.signal ? thread_timeslices(&tracee->files) : 0;
    bool is_same_wait = tracee->timeslices_at_wait && timeslices == tracee->timeslices_at_wait + 1;
    if (wait_restart(&state, is_same_wait ? now_ns - tracee->wait_seen_ns : 0)) {
        ptrace(PTRACE_SETREGS, tracee->who.tid, 0, &state);
        tracee->timeslices_at_wait = timeslices + (timeslices > 0);
        tracee->wait_seen_ns = now_ns;
    } else if (!tracer->is_leaving) {
        tracee->transfer = transfer_resume(tracer->transfers, tracee->who.pid, tracee->who.tid,
                                           &state, stop.signal);
    }
}

static void resume(struct tracee *tracee, struct stop stop) {
    enum __ptrace_request request = tracee->transfer     ? PTRACE_SYSCALL
                                    : tracee->is_loose   ? PTRACE_DETACH
                                    : stop.is_suspension ? PTRACE_LISTEN
                                                         : PTRACE_CONT;
    ptrace(request, tracee->who.tid, 0, (long)stop.signal);
    tracee->is_seized = request != PTRACE_DETACH;
}

static void take_event(struct tracer *tracer, struct tracee *tracee, int event) {
    unsigned long other = 0;
    if (ptrace(PTRACE_GETEVENTMSG, tracee->who.tid, 0, &other))
        return;
    if (event == PTRACE_EVENT_EXEC) {
        tracee->is_seized = true;
        tracee_exec(tracer, tracee, (pid_t)other);
        tracer->has_seen_exec = true;
    } else if (!tracee_find(tracer, (pid_t)other) && tracee_is_ours((pid_t)other)) {
        tracee_adopt(tracer, (pid_t)other); /* while its parent is sure to be there */
    }
}

static void count_pause(struct tracer *tracer, const struct tracee *tracee, uint64_t seen_ns) {
    if (tracee->is_interrupted && tracee->owed_state == DETAIL_RUNNING) {
        tracer->stops++;
        tracer->paused_ns +=
            clock_now() - MAX(tracee->interrupted_ns, seen_ns - LONGEST_STOPPING_NS);
    }
}

static void take_stop(struct tracer *tracer, struct tracee *tracee, struct stop stop) {
    uint64_t seen_ns = clock_now();
    tracee->transfer = transfer_take_stop(tracee->transfer, stop.is_syscall);
    if (stop.signal)
        take_signal(tracer, tracee, stop.signal);
    else if (stop.event && stop.event != PTRACE_EVENT_STOP)
        take_event(tracer, tracee, stop.event);

    struct user_regs_struct state;
    bool has_state = !ptrace(PTRACE_GETREGS, tracee->who.tid, 0, &state);
    if (has_state && (stop.signal || stop.is_interruption))
        mend_call(tracer, tracee, stop, state);
    /* During a transfer the registers are ours, and the stack is that of its start. */
    bool captures = has_state && (tracee->transfer ? !stop.is_syscall : tracee->owed.count > 0);
    bool has_copy = captures && capture_before_resuming(tracer, tracee, &state);
    resume(tracee, stop);
    count_pause(tracer, tracee, seen_ns);
    if (has_copy)
        capture_after_resuming(tracer, tracee, &state);
    if (has_state)
        capture_pay(tracer, tracee, stop.is_suspension ? DETAIL_WAITING : tracee->owed_state);
    tracee_set_interrupted(tracer, tracee, false);
    tracee->is_suspended = stop.is_suspension;
    tracee->timeslices_at_sample = 0;
}

static void take_exit(struct tracer *tracer, pid_t tid) {
    struct launch *launch = &tracer->recording->run.launch;
    struct tracee *tracee = tracee_find(tracer, tid);
    int status = 0;
    waitpid(tid, &status, __WALL);
    bool is_command = tid == launch->pid && !launch->has_ended;
    if (is_command) {
        launch->has_ended = true;
        launch->status = status;
    }
    if (is_command ||
        (tracer->plan->program.pid_count == 1 && tid == tracer->plan->program.pids[0]))
        entry_queue_add(&tracer->queue, (struct entry){.type = ENTRY_ENDING, .number = status});
    if (tracee)
        tracee_forget(tracer, tracee);
}

/* A stop is only looked at: once reaped, its signal would be lost if we were killed. */
bool stops_take(struct tracer *tracer, pid_t tid) {
    siginfo_t news = {0};
    if (waitid(tid < 0 ? P_ALL : P_PID, (id_t)tid, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) ||
        !news.si_pid)
        return false;
    if (news.si_code != CLD_TRAPPED) {
        take_exit(tracer, news.si_pid);
        return true;
    }
    struct stop stop = stop_of(news.si_status);
    if (stop.event == PTRACE_EVENT_EXEC) /* the tid may have changed, which we must show we know */
        waitpid(news.si_pid, NULL, __WALL | WNOHANG);
    struct tracee *tracee = tracee_find(tracer, news.si_pid);
    if (tracee || (tracee = tracee_adopt(tracer, news.si_pid)))
        take_stop(tracer, tracee, stop);
    else
        ptrace(PTRACE_DETACH, news.si_pid, 0, (long)stop.signal);
    return true;
}

/* Signals merge, so there may be more. Asking for any takes time for each thread that there is. */
void stops_hear(struct tracer *tracer) {
    struct signalfd_siginfo news;
    if (read(tracer->signal_fd, &news, sizeof news) != sizeof news)
        return;
    tracer->has_more_stops = true;
    if (news.ssi_signo == SIGTSTP)
        tracer->is_suspending = true;
    else
        stops_take(tracer, (pid_t)news.ssi_pid);
}
