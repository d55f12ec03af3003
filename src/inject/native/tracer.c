#include "inject/native/tracer.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/inspect.h"
#include "live/process.h"

enum { CONTROL_REGISTER = 7, SYSTEM_CALL_STOP = SIGTRAP | 0x80 };

struct run_process *tracer_process(struct run_tracer *tracer, pid_t pid) {
    uint64_t key = (uint64_t)pid;
    struct run_process *process = POOL_ENTRY(&tracer->processes, struct run_process, key);
    if (process)
        process->map.pid = pid;
    return process;
}

/* With a `pid` of 0, its process is looked up. */
struct run_thread *tracer_thread(struct run_tracer *tracer, pid_t tid, pid_t pid) {
    uint64_t key = (uint64_t)tid;
    struct run_thread *thread = POOL_ENTRY(&tracer->threads, struct run_thread, key);
    if (thread && !thread->process) {
        pid = pid ? pid : (pid_t)thread_number(tid, "status", "Tgid", 10);
        *thread = (struct run_thread){key, tid, .process = tracer_process(tracer, pid)};
    }
    return thread && thread->process ? thread : NULL;
}

/* In a sandbox, ids go to the run alone, but for the one that drains its output. */
uint64_t tracer_ordinal(const struct run_tracer *tracer, const struct run_thread *thread) {
    pid_t first = tracer->launch.pid;
    if (tracer->debuggee->plan->is_confined && thread->tid >= first)
        return (uint64_t)MAX(thread->tid - first, 1);
    uint64_t ordinal = 0;
    for (size_t id = 1; id <= pool_count(&tracer->threads); id++) {
        const struct run_thread *other = pool_at(&tracer->threads, id);
        ordinal += (uint32_t)(other->tid - first) <= (uint32_t)(thread->tid - first);
    }
    return ordinal;
}

static bool set_debug_register(pid_t tid, size_t number, uint64_t value) {
    return !ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, u_debugreg) + number * sizeof value,
                   value);
}

bool thread_arm(struct run_thread *thread, const struct breakpoint_set *wanted) {
    if (!memcmp(&thread->armed, wanted, sizeof *wanted))
        return true;
    uint64_t enabled = 0;
    bool is_set = true;
    for (size_t i = 0; i < wanted->count; i++) {
        is_set = is_set && set_debug_register(thread->tid, i, wanted->addresses[i]);
        enabled |= UINT64_C(1) << 2 * i;
    }
    thread->armed = *wanted;
    return (is_set && set_debug_register(thread->tid, CONTROL_REGISTER, enabled)) || errno == ESRCH;
}

static bool seize(struct run_thread *thread) {
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL;
    thread->is_traced = thread->is_traced || !ptrace(PTRACE_SEIZE, thread->tid, 0, options);
    return thread->is_traced;
}

bool tracer_interrupt(struct run_thread *thread) {
    return seize(thread) && !ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
}

static enum halt halt_of_trap(const struct run_tracer *tracer, pid_t tid) {
    siginfo_t info = {0};
    ptrace(PTRACE_GETSIGINFO, tid, 0, &info);
    if (info.si_code == TRAP_HWBKPT)
        return HALT_BREAKPOINT;
    bool is_step = info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT ||
                   info.si_code == TRAP_UNK; /* into a signal's handler */
    return tid == tracer->stepping && is_step ? HALT_STEPPED : HALT_OTHER;
}

static enum halt halt_of(const struct run_tracer *tracer, pid_t tid, int status) {
    int event = status >> 16;
    if (event == PTRACE_EVENT_STOP)
        return WSTOPSIG(status) == SIGTRAP ? HALT_ASKED : HALT_GROUP;
    if (event)
        return event == PTRACE_EVENT_EXEC ? HALT_EXEC : HALT_OTHER;
    if (WSTOPSIG(status) == SYSTEM_CALL_STOP)
        return HALT_CALL;
    return WSTOPSIG(status) == SIGTRAP ? halt_of_trap(tracer, tid) : HALT_OTHER;
}

/* The kernel has cleared the breakpoints, and the thread that called exec has the process's id. */
static void take_exec(struct run_tracer *tracer, struct run_thread *leader) {
    for (size_t id = 1; id <= pool_count(&tracer->threads); id++) {
        struct run_thread *other = pool_at(&tracer->threads, id);
        if (other != leader && other->process == leader->process)
            other->process = NULL;
    }
    leader->armed = (struct breakpoint_set){0};
    leader->process->map.regions.count = 0;
    leader->has_own_mask = leader->process->is_searched = false;
}

/* A signal may wake one thread and be taken by another, so with several any could have been cut. */
static void notice_disturbance(struct run_tracer *tracer) {
    const struct held_thread *held = &tracer->held;
    pid_t tid = held->thread->tid;
    if (held->halt == HALT_ASKED) {
        tracer->debuggee->was_disturbed |= call_was_cut(held);
    } else if (held->signal && signal_is_ignored(tid, held->signal) &&
               (call_was_cut(held) || (tracer->is_watching && !tracer->defers_signals &&
                                       thread_number(tid, "status", "Threads", 10) > 1))) {
        tracer->debuggee->was_disturbed = tracer->defers_signals = true;
    }
}

static void take_stop(struct run_tracer *tracer, pid_t tid, int status) {
    struct held_thread *held = &tracer->held;
    struct run_thread *thread = tracer_thread(tracer, tid, 0);
    enum halt halt = halt_of(tracer, tid, status);
    int signal = halt == HALT_OTHER && !(status >> 16) ? WSTOPSIG(status) : 0;
    *held = (struct held_thread){thread, halt, .signal = signal};
    if (!thread || ptrace(PTRACE_GETREGS, tid, 0, &held->state)) {
        ptrace(PTRACE_DETACH, tid, 0, (long)signal);
        held->thread = NULL;
        return;
    }
    thread->is_traced = true;
    if (halt == HALT_EXEC)
        take_exec(tracer, thread);
    call_restore_signals(thread);
    notice_disturbance(tracer);
}

static void take_exit(struct run_tracer *tracer, pid_t tid, int status) {
    struct debuggee *debuggee = tracer->debuggee;
    uint64_t key = (uint64_t)tid;
    struct run_thread *thread = pool_find(&tracer->threads, &key, sizeof key);
    if (thread)
        thread->process = NULL;
    if (tid != tracer->launch.pid)
        return;
    struct buffer ending = {0};
    tracer->launch.has_ended = true;
    debuggee->spent_ns = timing_spent_ns(tracer);
    process_add_ending(&ending, status);
    snprintf(debuggee->ending, sizeof debuggee->ending, "%s", buffer_text(&ending));
    buffer_free(&ending);
}

static void defer_signals(const struct held_thread *held, bool is_step) {
    char code[2] = {0};
    if (held->halt == HALT_CALL && held->state.rax == (uint64_t)-ENOSYS) /* at a call's entry */
        call_defer_signals(held, held->state.orig_rax);
    else if (is_step && thread_read_memory(held->thread->tid, held->state.rip, code, sizeof code) &&
             !memcmp(code, "\x0f\x05", sizeof code))
        call_defer_signals(held, held->state.rax);
}

static void resume(struct run_tracer *tracer) {
    struct held_thread *held = &tracer->held;
    struct run_thread *thread = held->thread;
    if (!thread)
        return;
    bool is_step = thread->tid == tracer->stepping;
    enum __ptrace_request request = !is_step && !tracer->is_watching ? PTRACE_DETACH
                                    : held->halt == HALT_GROUP       ? PTRACE_LISTEN
                                    : is_step                        ? PTRACE_SINGLESTEP
                                    : tracer->defers_signals         ? PTRACE_SYSCALL
                                                                     : PTRACE_CONT;
    if (request == PTRACE_DETACH || is_step)
        thread_arm(thread, &(struct breakpoint_set){0});
    if (request != PTRACE_DETACH && tracer->defers_signals)
        defer_signals(held, is_step);
    ptrace(request, thread->tid, 0, (long)held->signal);
    thread->is_traced = request != PTRACE_DETACH;
    held->thread = NULL;
}

static sigset_t child_signal(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return signals;
}

/* Deals with one stop or exit. False if there was none until that time. */
static bool take_event(struct run_tracer *tracer, uint64_t until_ns) {
    sigset_t signals = child_signal();
    int status = 0;
    pid_t tid = 0;
    while ((tid = waitpid(-1, &status, WNOHANG | __WALL)) <= 0) {
        uint64_t left_ns = clock_left(MIN(until_ns, tracer->debuggee->deadline_ns));
        if (!left_ns)
            return false;
        sigtimedwait(
            &signals, NULL,
            &(struct timespec){(time_t)(left_ns / NS_PER_SECOND), (long)(left_ns % NS_PER_SECOND)});
    }
    (WIFSTOPPED(status) ? take_stop : take_exit)(tracer, tid, status);
    return true;
}

bool tracer_run(struct run_tracer *tracer, uint64_t until_ns) {
    resume(tracer);
    while (!tracer->held.thread && tracer_goes_on(tracer) && take_event(tracer, until_ns))
        continue;
    return tracer->held.thread && tracer_goes_on(tracer);
}

void tracer_run_free(struct run_tracer *tracer, uint64_t until_ns) {
    tracer->is_watching = false;
    while (tracer_run(tracer, until_ns))
        continue;
}

/* A process's first thread reports its end only with the last. */
bool tracer_await(struct run_tracer *tracer, const struct run_thread *thread) {
    enum { CHECK_EVERY_MS = 10 };
    while (thread->process && tracer_goes_on(tracer)) {
        if (!tracer_run(tracer, clock_now() + CHECK_EVERY_MS * NS_PER_MS)) {
            if (thread_state(thread->tid) == 'Z' && !process_has_ended(thread->tid))
                return false;
        } else if (tracer->held.thread == thread) {
            return true;
        }
    }
    return false;
}

bool tracer_begin(struct run_tracer *tracer, struct debuggee *debuggee) {
    struct launch *launch = &tracer->launch;
    const char *const *command = debuggee->plan->program.command;
    sigset_t signals = child_signal();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *tracer = (struct run_tracer){debuggee,
                                  {debuggee->streams, .fd = -1},
                                  .is_watching = true,
                                  .defers_signals = tracer->defers_signals};
    if (!launch_fork(launch, command, getpid(), true, debuggee->error))
        return false;
    struct run_thread *first = tracer_thread(tracer, launch->pid, launch->pid);
    if (!first || !seize(first))
        return fail_to_attach(debuggee->error, launch->pid, strerror(errno));
    launch_release(launch);
    while (tracer_run(tracer, UNKNOWN)) {
        if (tracer->held.halt == HALT_EXEC) {
            timing_begin(tracer);
            return true;
        }
    }
    errno = launch_failure(launch);
    return fail_system(debuggee->error, command[0], "run");
}

void tracer_end(struct run_tracer *tracer) {
    process_kill_descendants();
    timing_end();
    launch_free(&tracer->launch);
    for (size_t id = 1; id <= pool_count(&tracer->processes); id++)
        VECTOR_FREE(&((struct run_process *)pool_at(&tracer->processes, id))->map.regions);
    pool_free(&tracer->processes);
    pool_free(&tracer->threads);
}
