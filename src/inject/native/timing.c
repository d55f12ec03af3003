/* Follows a run's processor time from outside, and stops a thread only when that is nearly up. */
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "inject/native/tracer.h"
#include "live/inspect.h"
#include "live/process.h"

#define CLOSE_ENOUGH_NS (20 * UINT64_C(1000))
#define SHORTEST_POLL_NS (100 * UINT64_C(1000))
#define LONGEST_POLL_NS (5 * NS_PER_MS) /* so that a brief process is seen before it ends */

enum { NS_PER_US = 1000 };

static uint64_t ns_of(struct timespec time) {
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static uint64_t reaped_by_us_ns(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_SECOND +
           (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
}

static uint64_t ns_of_field(pid_t pid, enum stat_field field) {
    uint64_t ticks = thread_stat(pid, field);
    return ticks == UINT64_MAX ? 0 : ticks * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* As a subreaper, we have every process of the run below us. */
static void list_processes(pid_list *pids) {
    thread_list_children(getpid(), pids);
    for (size_t i = 0; i < pids->count; i++)
        process_list_children(pids->items[i], pids);
}

/* Of those that have ended, parents know the time only in ticks, and we only as we last saw it. */
uint64_t timing_spent_ns(struct run_tracer *tracer) {
    pid_list pids = {0};
    list_processes(&pids);
    uint64_t reaped_ns = reaped_by_us_ns() - tracer->reaped_before_ns;
    uint64_t alive_ns = 0;
    uint64_t gone_ns = 0;
    tracer->listings++;
    VECTOR_EACH (pid, &pids) {
        struct run_process *process = tracer_process(tracer, *pid);
        clockid_t clock = 0;
        struct timespec time;
        if (!process || clock_getcpuclockid(*pid, &clock) || clock_gettime(clock, &time))
            continue;
        process->spent_ns = ns_of(time);
        process->listed_in = tracer->listings;
        if (pool_count(&tracer->processes) > 1)
            reaped_ns += ns_of_field(*pid, STAT_CHILDREN_USER_TICKS) +
                         ns_of_field(*pid, STAT_CHILDREN_SYSTEM_TICKS);
    }
    for (size_t id = 1; id <= pool_count(&tracer->processes); id++) {
        const struct run_process *process = pool_at(&tracer->processes, id);
        *(process->listed_in == tracer->listings ? &alive_ns : &gone_ns) += process->spent_ns;
    }
    VECTOR_FREE(&pids);
    uint64_t total_ns = alive_ns + MAX(reaped_ns, gone_ns);
    return total_ns - MIN(total_ns, tracer->origin_ns);
}

/* The next run is to inherit the defaults. */
void timing_end(void) {
    thread_set_wake_up_limits(0, 0);
}

void timing_begin(struct run_tracer *tracer) {
    thread_set_wake_up_limits(SHORTEST_POLL_NS, 1);
    tracer->reaped_before_ns = reaped_by_us_ns();
    tracer->origin_ns = timing_spent_ns(tracer);
    tracer->running = 1;
}

/* Also counts them. */
static struct run_thread *pick_running(struct run_tracer *tracer) {
    struct run_thread *picked = NULL;
    pid_list pids = {0};
    pid_list tids = {0};
    list_processes(&pids);
    tracer->running = 0;
    VECTOR_EACH (pid, &pids) {
        tids.count = 0;
        process_list_threads(*pid, &tids);
        VECTOR_EACH (tid, &tids) {
            struct run_thread *thread = tracer_thread(tracer, *tid, *pid);
            if (thread && thread_state(*tid) == 'R' &&
                !random_below(&tracer->debuggee->threads, ++tracer->running))
                picked = thread;
        }
    }
    VECTOR_FREE(&tids);
    VECTOR_FREE(&pids);
    return picked;
}

static uint64_t timeslices_of(const struct run_thread *thread) {
    struct thread_files files = thread_files_for(thread->tid);
    uint64_t timeslices = thread_times(&files).timeslices;
    thread_files_close(&files);
    return timeslices;
}

/* On a busy machine, one that is stopped again before its turn would never get on. */
static bool has_had_turn(const struct run_thread *thread) {
    return !thread->timeslices_when_held || timeslices_of(thread) != thread->timeslices_when_held;
}

/* False unless it was computing, and not about to wait. */
static bool hold(struct run_tracer *tracer, struct run_thread *thread) {
    if (!has_had_turn(thread) || !tracer_interrupt(thread) || !tracer_await(tracer, thread))
        return false;
    thread->timeslices_when_held = timeslices_of(thread);
    return tracer->held.halt == HALT_ASKED && !call_will_restart(&tracer->held) &&
           is_64_bit_code(&tracer->held.state);
}

/* A running thread's clock moves only at the kernel's ticks, so at last it is read while held. */
bool timing_run_for(struct run_tracer *tracer, uint64_t ns) {
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    uint64_t cores = (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    uint64_t goal_ns = timing_spent_ns(tracer) + ns;
    for (uint64_t left_ns = ns;;) {
        uint64_t pace = MAX(MIN(tracer->running, cores), 1);
        uint64_t lag_ns = pace * ns_of(resolution);
        bool is_near = left_ns <= lag_ns + SHORTEST_POLL_NS;
        uint64_t wait_ns =
            is_near ? left_ns / pace : MIN((left_ns - lag_ns) / cores, LONGEST_POLL_NS);
        tracer_run_free(tracer, clock_now() + wait_ns);
        if (!tracer_goes_on(tracer))
            return false;
        struct run_thread *picked = pick_running(tracer);
        uint64_t now_ns = is_near ? goal_ns : timing_spent_ns(tracer);
        bool is_due = now_ns + lag_ns + SHORTEST_POLL_NS >= goal_ns;
        bool is_held = is_due && picked && hold(tracer, picked);
        now_ns = is_due ? timing_spent_ns(tracer) : now_ns;
        if (is_held && now_ns + CLOSE_ENOUGH_NS >= goal_ns)
            return true;
        left_ns = MAX(goal_ns - MIN(goal_ns, now_ns), is_held ? 0 : SHORTEST_POLL_NS);
    }
}
