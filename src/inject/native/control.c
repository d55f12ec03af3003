#include "inject/native/control.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "live/process.h"

#define CLOSE_ENOUGH_NS (20 * UINT64_C(1000))
#define IDLE_POLL_NS (100 * UINT64_C(1000))

enum { FIRST_RESTART_CODE = 512, RESTART_CODES = 5 };

/* NULL unless the thread is the first of a process that has not been reaped. */
static struct controlled_process *process_led_by(const struct tracee *tracee) {
    return tracee && tracee->process && tracee->process->map.pid == tracee->tid
               ? (struct controlled_process *)tracee->process
               : NULL;
}

static uint64_t spent_ns(struct control *control) {
    uint64_t total = control->ended_ns;
    VECTOR_EACH (tracee, &control->tracer.tracees) {
        struct controlled_process *process = process_led_by(*tracee);
        clockid_t clock = 0;
        struct timespec time;
        if (process && !clock_getcpuclockid((*tracee)->tid, &clock) && !clock_gettime(clock, &time))
            process->spent_ns = (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
        total += process ? process->spent_ns : 0;
    }
    return total - control->origin_ns;
}

static void added(struct tracer *tracer, struct tracee *tracee,
                  const struct traced_process *parent) {
    (void)parent;
    ((struct controlled_thread *)tracee)->ordinal = ++((struct control *)tracer)->threads_seen;
}

/* The kernel has cleared the breakpoints. */
static void executed(struct tracer *tracer, struct tracee *leader, bool by_another) {
    (void)tracer;
    (void)by_another;
    ((struct controlled_thread *)leader)->armed.count = leader->process->map.regions.count = 0;
    ((struct controlled_process *)leader->process)->is_searched = false;
}

static void exited(struct tracer *tracer, pid_t tid, int status) {
    struct control *control = (struct control *)tracer;
    struct debuggee *debuggee = control->debuggee;
    const struct controlled_process *process = process_led_by(tracee_find(tracer, tid));
    if (process && !control->launch.has_ended) {
        debuggee->spent_ns = spent_ns(control); /* its clock goes when it is reaped */
        control->ended_ns += process->spent_ns;
    }
    if (tid != control->launch.pid)
        return;
    struct buffer ending = {0};
    process_add_ending(&ending, status);
    snprintf(debuggee->ending, sizeof debuggee->ending, "%s", buffer_text(&ending));
    buffer_free(&ending);
}

static enum halt halt_of_trap(const struct tracer *tracer, pid_t tid) {
    siginfo_t info = {0};
    ptrace(PTRACE_GETSIGINFO, tid, 0, &info);
    if (tid == tracer->stepping && (info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT))
        return HALT_STEPPED;
    return info.si_code == TRAP_HWBKPT ? HALT_BREAKPOINT : HALT_OTHER;
}

static void stopped(struct tracer *tracer, struct ptrace_stop *stop) {
    struct control *control = (struct control *)tracer;
    if (!stop->has_state || control->launch.has_ended) {
        tracer_resume(tracer);
        return;
    }
    control->halt = stop->kind == STOP_INTERRUPT ? HALT_ASKED
                    : stop->signal == SIGTRAP    ? halt_of_trap(tracer, stop->tracee->tid)
                                                 : HALT_OTHER;
    if (control->halt != HALT_OTHER)
        stop->signal = 0;
    if (!stop_may_cut_call(stop))
        return;
    tracer_repair_call(tracer, 0); /* or the fault would be blamed for a short call */
    if (stop->tracee->transfer || 0 - stop->state.rax - FIRST_RESTART_CODE < RESTART_CODES)
        control->halt = HALT_OTHER; /* it is waiting, not computing */
}

static const struct tracer_client client = {
    .process_size = sizeof(struct controlled_process),
    .tracee_size = sizeof(struct controlled_thread),
    .stopped = stopped,
    .added = added,
    .executed = executed,
    .exited = exited,
};

static bool goes_on(const struct control *control) {
    return !control->launch.has_ended && clock_now() < control->debuggee->deadline_ns;
}

bool control_run(struct control *control, uint64_t deadline_ns) {
    struct tracer *tracer = &control->tracer;
    tracer_resume(tracer);
    tracer_sweep(tracer);
    for (bool is_due = false; !is_due && !held_thread(control) && goes_on(control);) {
        tracer_serve(tracer, MIN(deadline_ns, control->debuggee->deadline_ns), -1);
        is_due = !tracer->has_more_stops && clock_now() >= deadline_ns;
    }
    return held_thread(control);
}

/* False if the thread ends first. */
static bool await_thread(struct control *control, pid_t tid) {
    while (tracee_find(&control->tracer, tid) && goes_on(control))
        if (control_run(control, clock_now() + NS_PER_MS) &&
            held_thread(control)->tracee.tid == tid)
            return true;
    return false;
}

bool control_step(struct control *control) {
    struct tracer *tracer = &control->tracer;
    if (!held_thread(control))
        return false;
    tracer->stepping = held_thread(control)->tracee.tid;
    bool has_stepped = await_thread(control, tracer->stepping) && control->halt == HALT_STEPPED;
    tracer->stepping = 0;
    return has_stepped;
}

static struct tracee *pick_running(struct control *control) {
    struct tracee *picked = NULL;
    uint64_t running = 0;
    VECTOR_EACH (tracee, &control->tracer.tracees) {
        if ((*tracee)->process && thread_state((*tracee)->tid) == 'R' &&
            !dice_below(&control->debuggee->threads, ++running))
            picked = *tracee;
    }
    return picked;
}

/* How much faster than the wall clock processor time can pass. */
static uint64_t fastest_pace(const struct tracer *tracer, uint64_t cores) {
    uint64_t pace = MIN(tracer->tracees.count, cores);
    return pace ? pace : 1;
}

/* A running thread's clock moves only at the kernel's ticks, so it is read while that is held. */
bool control_run_for(struct control *control, uint64_t ns) {
    struct tracer *tracer = &control->tracer;
    uint64_t goal_ns = spent_ns(control) + ns;
    uint64_t cores = (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    for (uint64_t left_ns = ns; goes_on(control);) {
        uint64_t start_ns = clock_now();
        uint64_t pace = fastest_pace(tracer, cores);
        while (control_run(control, start_ns + left_ns / pace) &&
               clock_now() < start_ns + left_ns / pace)
            pace = MAX(fastest_pace(tracer, cores), pace);
        tracer_resume(tracer);
        struct tracee *picked = pick_running(control);
        bool is_held = picked && tracee_interrupt(tracer, picked) &&
                       await_thread(control, picked->tid) && control->halt == HALT_ASKED &&
                       is_64_bit_code(&tracer->stop.state);
        uint64_t now_ns = spent_ns(control);
        if (is_held && now_ns + CLOSE_ENOUGH_NS >= goal_ns)
            return true;
        left_ns = MAX(goal_ns - MIN(goal_ns, now_ns), is_held ? 0 : IDLE_POLL_NS);
    }
    return false;
}

bool control_start(struct control *control, struct debuggee *debuggee) {
    struct launch *launch = &control->launch;
    const char *const *command = debuggee->plan->program.command;
    *control = (struct control){
        {&client, launch, &control->transfers, .follows_children = true, .kills_on_exit = true},
        debuggee,
        .launch = {debuggee->streams, .fd = -1}};
    tracer_open(&control->tracer);
    if (!launch_fork(launch, command, getpid(), true, debuggee->error) ||
        !tracer_attach(&control->tracer, launch->pid, debuggee->error))
        return false;
    launch_release(launch);
    while (control_run(control, UNKNOWN)) {
        if (control->tracer.stop.kind == STOP_EXEC) {
            control->origin_ns = spent_ns(control);
            return true;
        }
    }
    errno = launch_failure(launch);
    return fail_system(debuggee->error, command[0], "run");
}

void control_end(struct control *control) {
    process_kill_descendants();
    launch_free(&control->launch);
    tracer_close(&control->tracer);
}
