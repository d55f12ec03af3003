/* The thread that samples, from attaching to letting go. */
#include "record/native/sampler.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/process.h"

#define LEAVING_NS NS_PER_SECOND

enum { LARGEST_PAGE = 4 * MIB };

/* Since Linux 6.12, such a thread gets the processor sooner when it wakes. */
static void ask_for_short_timeslices(void) {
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

static void serve(struct sampler *sampler, uint64_t until_ns) {
    struct live_run *run = &sampler->recording->run;
    if (tracer_serve(&sampler->tracer, until_ns, run->signal_fd))
        live_run_take_signal(run);
}

static bool start_command(struct sampler *sampler) {
    struct launch *launch = &sampler->recording->run.launch;
    if (!tracer_attach(&sampler->tracer, launch->pid, &sampler->error))
        return false;
    launch_release(launch);
    while (!sampler->tracer.has_seen_exec && !launch->has_ended &&
           sampler->recording->run.end_ns == UNKNOWN)
        serve(sampler, clock_now() + NS_PER_MS);
    errno = launch_failure(launch);
    if (errno)
        return fail_system(&sampler->error, sampler->plan->program.command[0], "run");
    return true;
}

/* What is slow the first time is done before the clock starts. */
static void warm_up(struct sampler *sampler) {
    VECTOR_EACH (each, &sampler->tracer.tracees) {
        struct sampled_thread *thread = sampled_thread_of(*each);
        struct blocked blocked;
        if (!thread->tracee.process)
            continue;
        struct map_view view =
            code_map_view(&sampler->store, &thread->tracee.process->map, thread->who.tid, 0);
        if (!view.map->read_in)
            code_map_read(&view);
        thread_timeslices(&thread->files);
        if (thread_activity(&thread->files, &blocked) == THREAD_IS_BLOCKED)
            capture_waiting(sampler, thread, &blocked);
    }
}

static bool begin(struct sampler *sampler) {
    const struct record_plan *plan = sampler->plan;
    if (plan->program.command && !start_command(sampler))
        return false;
    for (size_t i = 0; i < plan->program.pid_count; i++)
        if (!tracer_attach(&sampler->tracer, plan->program.pids[i], &sampler->error))
            return false;
    warm_up(sampler);
    live_run_begin(&sampler->recording->run);
    schedule_start(&sampler->schedule, plan->period_ns, plan->duration_ns);
    return true;
}

static void resume_sampling(struct sampler *sampler) {
    struct schedule *schedule = &sampler->schedule;
    tick_skip(sampler,
              schedule_missed(schedule, live_run_time(&sampler->recording->run, clock_now())),
              "the recorder was suspended");
    VECTOR_EACH (tracee, &sampler->tracer.tracees)
        thread_set_interrupted(sampler, sampled_thread_of(*tracee), false);
    tracer_reattach(&sampler->tracer);
}

static bool goes_on(const struct sampler *sampler) {
    const struct recording *recording = sampler->recording;
    bool is_there = sampler->plan->program.command ? !recording->run.launch.has_ended
                                                   : sampler->tracer.roots > 0;
    bool has_ticks = sampler->schedule.due_ns != UNKNOWN && !recording->run.user_signal;
    return is_there && (has_ticks || clock_now() < recording->run.end_ns) &&
           !sampler->tracer.is_suspending && sampler->writer_state != WRITER_HAS_FAILED &&
           !memory_has_failed();
}

static void watch(struct sampler *sampler) {
    struct recording *recording = sampler->recording;
    struct entry_queue *queue = &sampler->queue;
    while (goes_on(sampler)) {
        uint64_t due_ns = saturating_add(recording->run.origin_ns, sampler->schedule.due_ns);
        uint64_t flush_ns = queue->flushed_ns + SAVE_EVERY_NS;
        serve(sampler, MIN(MIN(due_ns, flush_ns), recording->run.end_ns));
        if (clock_now() >= flush_ns || queue->open.bytes >= LARGEST_PAGE)
            sampler->writer_state = entry_queue_flush(queue);
        if (clock_now() >= due_ns && goes_on(sampler))
            tick_take(sampler);
    }
}

static bool is_unsettled(const struct sampler *sampler) {
    VECTOR_EACH (tracee, &sampler->tracer.tracees) {
        const struct sampled_thread *thread = sampled_thread_of(*tracee);
        if ((thread->is_interrupted && thread->pending.count) || thread->tracee.transfer)
            return true;
    }
    return false;
}

static void settle(struct sampler *sampler) {
    uint64_t deadline_ns = clock_now() + LEAVING_NS;
    while (is_unsettled(sampler) && clock_now() < deadline_ns)
        serve(sampler, clock_now() + NS_PER_MS);
}

/* A stop that we have asked for must be answered, and a transfer must end or be ended. */
static void leave(struct sampler *sampler) {
    settle(sampler);
    sampler->tracer.is_leaving = true;
    VECTOR_EACH (tracee, &sampler->tracer.tracees) {
        struct sampled_thread *thread = sampled_thread_of(*tracee);
        if (thread->tracee.transfer)
            stops_request(sampler, thread);
        capture_emit_gap(sampler, thread, "the thread would not stop");
    }
    settle(sampler);
    sampler->tracer.is_leaving = false;
}

void *sampler_run(void *context) {
    struct sampler *sampler = context;
    memory_charge(&sampler->account);
    ask_for_short_timeslices();
    sampler->tracer.is_suspending = false;
    if (sampler->recording->run.origin_ns)
        resume_sampling(sampler);
    if (sampler->recording->run.origin_ns || begin(sampler)) {
        watch(sampler);
        sampler->recording->result->elapsed_ns =
            live_run_time(&sampler->recording->run, clock_now());
        leave(sampler);
        entry_queue_flush(&sampler->queue);
    }
    memory_check(&sampler->error);
    entry_queue_close(&sampler->queue);
    return NULL;
}
