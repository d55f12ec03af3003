/*
 * The tracer's thread, from attaching to letting go. It lets go by ending: the kernel then frees
 * all that it traced, and wakes none of them, which PTRACE_DETACH would have to.
 */
#include "record/native/tracer.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/process.h"

#define LEAVING_NS NS_PER_SECOND

enum { LARGEST_PAGE = 4 * MIB };

/* Since Linux 6.12, a thread that asks for short turns gets the processor sooner when it wakes. */
static void ask_for_punctuality(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (!syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0)) {
        attributes.runtime_ns = NS_PER_MS / 10;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
    prctl(PR_SET_TIMERSLACK, 1);
}

/* Waits for news until a time on clock_now(), and deals with it until then too. */
static void serve(struct tracer *tracer, uint64_t until_ns) {
    struct recording *recording = tracer->recording;
    uint64_t left_ns = tracer->has_more_stops ? 0 : clock_left(until_ns);
    struct timespec timeout = {(time_t)(left_ns / NS_PER_SECOND), (long)(left_ns % NS_PER_SECOND)};
    struct pollfd fds[] = {{tracer->signal_fd, POLLIN, 0}, {recording->run.signal_fd, POLLIN, 0}};
    ppoll(fds, COUNT_OF(fds), &timeout, NULL);
    if (fds[1].revents)
        live_run_take_signal(&recording->run);
    if (fds[0].revents)
        stops_hear(tracer);
    while (tracer->has_more_stops && (tracer->has_more_stops = stops_take(tracer, -1)) &&
           clock_now() < until_ns)
        continue;
}

static bool start_command(struct tracer *tracer) {
    struct launch *launch = &tracer->recording->run.launch;
    if (!tracer_attach(tracer, launch->pid))
        return false;
    launch_release(launch);
    while (!tracer->has_seen_exec && !launch->has_ended && tracer->recording->run.end_ns == UNKNOWN)
        serve(tracer, clock_now() + NS_PER_MS);
    errno = launch_failure(launch);
    if (errno)
        return fail_system(&tracer->error, tracer->plan->program.command[0], "run");
    return true;
}

/* What is slow the first time is done before the clock starts. */
static void warm_up(struct tracer *tracer) {
    VECTOR_EACH (each, &tracer->tracees) {
        struct tracee *tracee = *each;
        struct blocked blocked;
        if (!tracee->process)
            continue;
        struct map_view view =
            code_map_view(&tracer->store, &tracee->process->map, tracee->who.tid, 0);
        if (!view.map->read_in)
            code_map_read(&view);
        thread_timeslices(&tracee->files);
        if (thread_activity(&tracee->files, &blocked) == THREAD_IS_BLOCKED)
            capture_waiting(tracer, tracee, &blocked);
    }
}

static bool begin(struct tracer *tracer) {
    const struct record_plan *plan = tracer->plan;
    if (plan->program.command && !start_command(tracer))
        return false;
    for (size_t i = 0; i < plan->program.pid_count; i++)
        if (!tracer_attach(tracer, plan->program.pids[i]))
            return false;
    warm_up(tracer);
    live_run_begin(&tracer->recording->run);
    schedule_start(&tracer->schedule, plan->period_ns, plan->duration_ns);
    return true;
}

static void come_back(struct tracer *tracer) {
    struct schedule *schedule = &tracer->schedule;
    tick_skip(tracer,
              schedule_missed(schedule, live_run_time(&tracer->recording->run, clock_now())),
              "the recorder was suspended");
    for (size_t i = 0; i < tracer->tracees.count; i++) {
        struct tracee *tracee = tracer->tracees.items[i];
        tracee->is_seized = false;
        tracee_set_interrupted(tracer, tracee, false);
        if (tracee->process && !tracee->is_loose)
            tracee_seize(tracer, tracee);
    }
    for (size_t i = 0; i < tracer->tracees.count; i++)
        if (tracer->tracees.items[i]->process)
            tracee_catch_up(tracer, tracer->tracees.items[i]);
}

static bool goes_on(const struct tracer *tracer) {
    const struct recording *recording = tracer->recording;
    bool is_there =
        tracer->plan->program.command ? !recording->run.launch.has_ended : tracer->roots > 0;
    bool has_ticks = tracer->schedule.due_ns != UNKNOWN && !recording->run.user_signal;
    return is_there && (has_ticks || clock_now() < recording->run.end_ns) &&
           !tracer->is_suspending && tracer->writer_state != WRITER_HAS_FAILED &&
           !memory_has_failed();
}

static void watch(struct tracer *tracer) {
    struct recording *recording = tracer->recording;
    struct entry_queue *queue = &tracer->queue;
    while (goes_on(tracer)) {
        uint64_t due_ns = saturating_add(recording->run.origin_ns, tracer->schedule.due_ns);
        uint64_t flush_ns = queue->flushed_ns + SAVE_EVERY_NS;
        serve(tracer, MIN(MIN(due_ns, flush_ns), recording->run.end_ns));
        if (clock_now() >= flush_ns || queue->open.bytes >= LARGEST_PAGE)
            tracer->writer_state = entry_queue_flush(queue);
        if (clock_now() >= due_ns && goes_on(tracer))
            tick_take(tracer);
    }
}

static bool is_unsettled(const struct tracer *tracer) {
    VECTOR_EACH (tracee, &tracer->tracees) {
        if (((*tracee)->is_interrupted && (*tracee)->owed.count) || (*tracee)->transfer)
            return true;
    }
    return false;
}

static void settle(struct tracer *tracer) {
    uint64_t deadline_ns = clock_now() + LEAVING_NS;
    while (is_unsettled(tracer) && clock_now() < deadline_ns)
        serve(tracer, clock_now() + NS_PER_MS);
}

/* A stop that we have asked for must be answered, and a transfer must end or be ended. */
static void leave(struct tracer *tracer) {
    settle(tracer);
    tracer->is_leaving = true;
    VECTOR_EACH (tracee, &tracer->tracees) {
        if ((*tracee)->transfer)
            stops_request(tracer, *tracee);
        capture_default(tracer, *tracee, "the thread would not stop");
    }
    settle(tracer);
    tracer->is_leaving = false;
}

void *tracer_run(void *context) {
    struct tracer *tracer = context;
    memory_charge(&tracer->account);
    ask_for_punctuality();
    tracer->is_suspending = false;
    if (tracer->recording->run.origin_ns)
        come_back(tracer);
    if (tracer->recording->run.origin_ns || begin(tracer)) {
        watch(tracer);
        tracer->recording->result->elapsed_ns = live_run_time(&tracer->recording->run, clock_now());
        leave(tracer);
        entry_queue_flush(&tracer->queue);
    }
    memory_check(&tracer->error);
    entry_queue_close(&tracer->queue);
    return NULL;
}
