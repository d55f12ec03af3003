#include "live/native/tracer.h"

#include <poll.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "live/native/waits.h"

void tracer_open(struct tracer *tracer) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    if (tracer->catches_suspension)
        sigaddset(&signals, SIGTSTP);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    tracer->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

void tracer_close(struct tracer *tracer) {
    VECTOR_EACH (tracee, &tracer->tracees)
        tracee_remove(tracer, *tracee);
    tracer_sweep(tracer);
    VECTOR_FREE(&tracer->tracees);
    pool_free(&tracer->by_tid);
    close(tracer->signal_fd);
}

/* From the si_status that waitid() gives. */
static enum stop_kind kind_of_stop(int status) {
    enum { SYSTEM_CALL_STOP = SIGTRAP | 0x80 };
    int event = status >> 8;
    if (event == PTRACE_EVENT_STOP)
        return (status & 0xff) == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP;
    if (event)
        return event == PTRACE_EVENT_EXEC ? STOP_EXEC : STOP_CLONE;
    return status == SYSTEM_CALL_STOP ? STOP_SYSTEM_CALL : STOP_SIGNAL;
}

static void follow_event(struct tracer *tracer, struct tracee *tracee, enum stop_kind kind) {
    unsigned long other = 0;
    if (ptrace(PTRACE_GETEVENTMSG, tracee->tid, 0, &other))
        return;
    if (kind == STOP_EXEC) {
        tracee->is_seized = true;
        tracee_exec(tracer, tracee, (pid_t)other);
        tracer->has_seen_exec = true;
    } else if (!tracee_find(tracer, (pid_t)other) && tracee_is_ours((pid_t)other)) {
        tracee_adopt(tracer, (pid_t)other); /* while its parent is sure to be there */
    }
}

static void take_stop(struct tracer *tracer, pid_t tid, int status) {
    enum stop_kind kind = kind_of_stop(status);
    int signal = kind == STOP_SIGNAL ? status : 0;
    if (kind == STOP_EXEC) /* the tid may have changed, which we must show we know */
        waitpid(tid, NULL, __WALL | WNOHANG);
    struct tracee *tracee = tracee_find(tracer, tid);
    if (!tracee && !(tracee = tracee_adopt(tracer, tid))) {
        ptrace(PTRACE_DETACH, tid, 0, (long)signal);
        return;
    }
    struct ptrace_stop *stop = &tracer->stop;
    *stop = (struct ptrace_stop){tracee, kind, signal, .seen_ns = clock_now()};
    tracee->transfer = transfer_take_stop(tracee->transfer, kind == STOP_SYSTEM_CALL);
    if (kind == STOP_CLONE || kind == STOP_EXEC)
        follow_event(tracer, tracee, kind);
    stop->has_state = !ptrace(PTRACE_GETREGS, tid, 0, &stop->state);
    tracer->client->stopped(tracer, stop);
}

static void take_exit(struct tracer *tracer, pid_t tid, int status) {
    struct launch *launch = tracer->launch;
    tracer->client->exited(tracer, tid, status);
    waitpid(tid, NULL, __WALL);
    if (tid == launch->pid && !launch->has_ended) {
        launch->has_ended = true;
        launch->status = status;
    }
    struct tracee *tracee = tracee_find(tracer, tid);
    if (tracee)
        tracee_remove(tracer, tracee);
}

/* A stop is only looked at: once reaped, its signal would be lost if we were killed. */
static bool take_next(struct tracer *tracer, idtype_t which, pid_t tid) {
    siginfo_t info = {0};
    if (waitid(which, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) || !info.si_pid)
        return false;
    if (info.si_code == CLD_TRAPPED)
        take_stop(tracer, info.si_pid, info.si_status);
    else
        take_exit(tracer, info.si_pid,
                  info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status);
    return true;
}

bool tracer_serve_thread(struct tracer *tracer, pid_t tid) {
    return take_next(tracer, P_PID, tid);
}

/* Signals merge, so there may be more. Asking for any takes time for each thread that there is. */
void tracer_serve_signalled(struct tracer *tracer) {
    struct signalfd_siginfo info;
    if (read(tracer->signal_fd, &info, sizeof info) != sizeof info)
        return;
    tracer->has_more_stops = true;
    if (info.ssi_signo == SIGTSTP)
        tracer->is_suspending = true;
    else
        take_next(tracer, P_PID, (pid_t)info.ssi_pid);
}

bool tracer_serve(struct tracer *tracer, uint64_t until_ns, int wake_fd) {
    uint64_t left_ns = tracer->has_more_stops ? 0 : clock_left(until_ns);
    struct timespec timeout = {(time_t)(left_ns / NS_PER_SECOND), (long)(left_ns % NS_PER_SECOND)};
    struct pollfd fds[] = {{tracer->signal_fd, POLLIN, 0}, {wake_fd, POLLIN, 0}};
    ppoll(fds, COUNT_OF(fds), &timeout, NULL);
    if (fds[0].revents)
        tracer_serve_signalled(tracer);
    while (!tracer->stop.tracee && tracer->has_more_stops &&
           (tracer->has_more_stops = take_next(tracer, P_ALL, 0)) && clock_now() < until_ns)
        continue;
    return fds[1].revents;
}

bool tracer_repair_call(struct tracer *tracer, uint64_t waited_ns) {
    struct ptrace_stop *stop = &tracer->stop;
    struct tracee *tracee = stop->tracee;
    if (wait_restart(&stop->state, waited_ns)) {
        ptrace(PTRACE_SETREGS, tracee->tid, 0, &stop->state);
        return true;
    }
    if (!tracer->is_leaving)
        tracee->transfer = transfer_resume(tracer->transfers, tracee->process->map.pid, tracee->tid,
                                           &stop->state, stop->signal);
    return false;
}

void tracer_resume(struct tracer *tracer) {
    struct ptrace_stop *stop = &tracer->stop;
    struct tracee *tracee = stop->tracee;
    if (!tracee)
        return;
    enum __ptrace_request request = tracee->tid == tracer->stepping ? PTRACE_SINGLESTEP
                                    : tracee->transfer              ? PTRACE_SYSCALL
                                    : tracee->detaches              ? PTRACE_DETACH
                                    : stop->kind == STOP_GROUP      ? PTRACE_LISTEN
                                                                    : PTRACE_CONT;
    ptrace(request, tracee->tid, 0, (long)stop->signal);
    tracee->is_seized = request != PTRACE_DETACH;
    stop->tracee = NULL;
}
