#include "inject/native/family.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "live/native/waits.h"
#include "live/process.h"
#include "record/native/stop_status.h"

#define CLOSE_ENOUGH_NS (20 * UINT64_C(1000))
#define IDLE_POLL_NS (100 * UINT64_C(1000))

enum {
    FIRST_RESTART_CODE = 512,
    RESTART_CODES = 5,
    TRACE_OPTIONS = PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                    PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD,
};

static uint64_t spent_ns(struct family *family) {
    uint64_t total = 0;
    VECTOR_EACH (each, &family->processes) {
        struct relative *process = *each;
        clockid_t clock = 0;
        struct timespec time;
        if (!process->has_ended && !clock_getcpuclockid(process->map.pid, &clock) &&
            !clock_gettime(clock, &time))
            process->spent_ns = (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
        total += process->spent_ns;
    }
    return total - family->origin_ns;
}

static struct member *find(struct family *family, pid_t tid) {
    VECTOR_EACH (member, &family->members) {
        if (member->tid == tid)
            return member;
    }
    return NULL;
}

static struct member *adopt(struct family *family, pid_t tid) {
    pid_t pid = (pid_t)thread_number(tid, "status", "Tgid", 10);
    struct member *leader = find(family, pid);
    struct relative *process = leader ? leader->process : NULL;
    if (!process && VECTOR_RESERVE(&family->processes, family->processes.count + 1) &&
        (process = memory_new(1, sizeof *process))) {
        process->map.pid = pid;
        family->processes.items[family->processes.count++] = process;
    }
    if (process)
        VECTOR_PUSH(&family->members,
                    (struct member){tid, ++family->threads_seen, .process = process});
    return find(family, tid);
}

static void forget(struct family *family, struct member *member) {
    if (member->transfer)
        transfer_end(member->transfer);
    *member = family->members.items[--family->members.count];
}

static void take_exit(struct family *family, pid_t tid) {
    struct member *member = find(family, tid);
    struct subject *subject = family->subject;
    int status = 0;
    if (member && member->process->map.pid == tid) {
        subject->spent_ns = spent_ns(family); /* its clock goes when it is reaped */
        member->process->has_ended = true;
    }
    waitpid(tid, &status, __WALL);
    if (member)
        forget(family, member);
    if (tid != family->launch.pid)
        return;
    struct buffer ending = {0};
    process_add_ending(&ending, status);
    snprintf(subject->ending, sizeof subject->ending, "%s", buffer_text(&ending));
    buffer_free(&ending);
    family->launch.has_ended = true;
}

/* The thread that called exec now has the leader's id, and the kernel has cleared its breakpoints.
 */
static void take_exec(struct family *family, pid_t pid) {
    unsigned long former = 0;
    ptrace(PTRACE_GETEVENTMSG, pid, 0, &former);
    struct member *member = (pid_t)former == pid ? NULL : find(family, (pid_t)former);
    if (member)
        forget(family, member);
    member = find(family, pid);
    if (!member)
        return;
    member->armed.count = member->process->map.regions.count = 0;
    member->process->is_searched = false;
}

static enum halt halt_of_trap(const struct family *family, pid_t tid) {
    siginfo_t info = {0};
    ptrace(PTRACE_GETSIGINFO, tid, 0, &info);
    if (tid == family->stepping && (info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT))
        return HALT_STEPPED;
    return info.si_code == TRAP_HWBKPT ? HALT_BREAKPOINT : HALT_OTHER;
}

/* A stop must not cut a system call short, or the fault would be blamed for it. */
static void mend_call(struct family *family, struct held *held) {
    struct member *member = held->member;
    if ((long)held->state.orig_rax < 0)
        return;
    if (wait_restart(&held->state, 0))
        ptrace(PTRACE_SETREGS, member->tid, 0, &held->state);
    else
        member->transfer = transfer_resume(&family->transfers, member->process->map.pid,
                                           member->tid, &held->state, held->signal);
    if (member->transfer || 0 - held->state.rax - FIRST_RESTART_CODE < RESTART_CODES)
        held->halt = HALT_OTHER; /* it is waiting, not computing */
}

static bool take_stop(struct family *family, pid_t tid, struct stop stop) {
    waitpid(tid, NULL, __WALL | WNOHANG);
    if (stop.event == PTRACE_EVENT_EXEC)
        take_exec(family, tid);
    struct member *member = find(family, tid);
    struct held held = {.member = member ? member : adopt(family, tid)};
    if (!held.member)
        return false;
    held.member->transfer = transfer_take_stop(held.member->transfer, stop.is_syscall);
    if (ptrace(PTRACE_GETREGS, tid, 0, &held.state))
        return false;
    held.is_suspended = stop.is_suspension;
    held.halt = stop.event == PTRACE_EVENT_EXEC ? HALT_EXEC
                : stop.is_interruption          ? HALT_ASKED
                : stop.signal == SIGTRAP        ? halt_of_trap(family, tid)
                                                : HALT_OTHER;
    held.signal = held.halt == HALT_OTHER ? stop.signal : 0;
    if (held.signal || held.halt == HALT_ASKED)
        mend_call(family, &held);
    family->held = held;
    return true;
}

static void resume(struct family *family) {
    const struct held *held = &family->held;
    if (!held->member)
        return;
    enum __ptrace_request request = held->member->tid == family->stepping ? PTRACE_SINGLESTEP
                                    : held->member->transfer              ? PTRACE_SYSCALL
                                    : held->is_suspended                  ? PTRACE_LISTEN
                                                                          : PTRACE_CONT;
    ptrace(request, held->member->tid, 0, (long)held->signal);
    family->held = (struct held){0};
}

bool family_run(struct family *family, uint64_t deadline_ns) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    resume(family);
    while (!family->launch.has_ended && clock_now() < family->subject->deadline_ns) {
        siginfo_t news = {0};
        waitid(P_ALL, 0, &news, WEXITED | WNOHANG | WNOWAIT | __WALL);
        uint64_t left = clock_left(MIN(deadline_ns, family->subject->deadline_ns));
        if (news.si_pid && news.si_code != CLD_TRAPPED)
            take_exit(family, news.si_pid);
        else if (news.si_pid && take_stop(family, news.si_pid, stop_of(news.si_status)))
            return true;
        else if (!news.si_pid && !left)
            break;
        else if (!news.si_pid)
            sigtimedwait(&children, NULL,
                         &(struct timespec){(time_t)MIN(left / NS_PER_SECOND, INT32_MAX),
                                            (long)(left % NS_PER_SECOND)});
    }
    return false;
}

/* False if the thread ends first. */
static bool await_thread(struct family *family, pid_t tid) {
    while (find(family, tid) && !family->launch.has_ended &&
           clock_now() < family->subject->deadline_ns)
        if (family_run(family, clock_now() + NS_PER_MS) && family->held.member->tid == tid)
            return true;
    return false;
}

bool family_step(struct family *family) {
    if (!family->held.member)
        return false;
    family->stepping = family->held.member->tid;
    bool has_stepped = await_thread(family, family->stepping) && family->held.halt == HALT_STEPPED;
    family->stepping = 0;
    return has_stepped;
}

static pid_t pick_running(struct family *family) {
    pid_t picked = 0;
    uint64_t running = 0;
    VECTOR_EACH (member, &family->members) {
        if (thread_state(member->tid) == 'R' && !dice_below(&family->subject->threads, ++running))
            picked = member->tid;
    }
    return picked;
}

/* A running thread's clock moves only at the kernel's ticks, so it is read while that is held. */
bool family_run_for(struct family *family, uint64_t ns) {
    uint64_t goal_ns = spent_ns(family) + ns;
    uint64_t cores = (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    for (uint64_t left_ns = ns;
         !family->launch.has_ended && clock_now() < family->subject->deadline_ns;) {
        uint64_t start_ns = clock_now();
        uint64_t pace = MAX(MIN(family->members.count, cores), 1);
        while (family_run(family, start_ns + left_ns / pace) &&
               clock_now() < start_ns + left_ns / pace)
            pace = MAX(MIN(family->members.count, cores), pace);
        resume(family);
        pid_t tid = pick_running(family);
        bool is_held = tid && !ptrace(PTRACE_INTERRUPT, tid, 0, 0) && await_thread(family, tid) &&
                       family->held.halt == HALT_ASKED && is_64_bit_code(&family->held.state);
        uint64_t now_ns = spent_ns(family);
        if (is_held && now_ns + CLOSE_ENOUGH_NS >= goal_ns)
            return true;
        left_ns = MAX(goal_ns - MIN(goal_ns, now_ns), is_held ? 0 : IDLE_POLL_NS);
    }
    return false;
}

bool family_start(struct family *family) {
    struct subject *subject = family->subject;
    struct launch *launch = &family->launch;
    const char *const *command = subject->plan->program.command;
    *launch = (struct launch){subject->streams, .fd = -1};
    if (!launch_fork(launch, command, getpid(), true, subject->error))
        return false;
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    if (ptrace(PTRACE_SEIZE, launch->pid, 0, (long)TRACE_OPTIONS))
        return fail_to_attach(subject->error, launch->pid, strerror(errno));
    adopt(family, launch->pid);
    launch_release(launch);
    while (family_run(family, UNKNOWN)) {
        if (family->held.halt == HALT_EXEC) {
            family->origin_ns = spent_ns(family);
            return true;
        }
    }
    errno = launch_failure(launch);
    return fail_system(subject->error, command[0], "run");
}

void family_end(struct family *family) {
    process_kill_descendants();
    launch_free(&family->launch);
    VECTOR_EACH (process, &family->processes) {
        VECTOR_FREE(&(*process)->map.regions);
        free(*process);
    }
    VECTOR_FREE(&family->processes);
    VECTOR_FREE(&family->members);
}
