/* One tick: finds out what each thread is doing, and stops those that run. */
#include "live/native/waits.h"
#include "live/process.h"
#include "record/native/sampler.h"

enum { MOST_LOOKS = 3, THREADS_PER_CHECK = 8 };

/* A first thread stays as a zombie until its whole process has ended. */
static void take_ended(struct sampler *sampler, struct sampled_thread *thread) {
    thread->pending.count = 0;
    bool is_leader = thread->who.tid == thread->who.pid;
    if (!thread->tracee.is_seized && (!is_leader || process_has_ended(thread->who.pid)))
        tracee_remove(&sampler->tracer, &thread->tracee);
}

/* At once: any delay would let short bursts of work end, and so pass for waiting. */
static void stop(struct sampler *sampler, struct sampled_thread *thread, uint16_t state) {
    if (thread->is_interrupted)
        return;
    thread->pending_state = state;
    if (stops_request(sampler, thread))
        sampler->has_asked_for_stops = true;
    else if (thread_number(thread->who.tid, "status", "VmSize", 10) == UNKNOWN)
        take_ended(sampler, thread);
    else
        capture_emit_gap(sampler, thread, "the thread could not be stopped");
}

static void emit_as_waiting(struct sampler *sampler, struct sampled_thread *thread,
                            uint64_t timeslices) {
    if (timeslices != thread->timeslices_at_wait)
        thread->wait_seen_ns = clock_now();
    thread->timeslices_at_sample = thread->timeslices_at_wait = timeslices;
    capture_emit(sampler, thread, DETAIL_WAITING);
}

/* False if it ran while its stack was being read. */
static bool sample_blocked(struct sampler *sampler, struct sampled_thread *thread,
                           const struct blocked *blocked, uint64_t timeslices) {
    /* It may be waiting for us, with a signal or a new child. */
    if (!thread->is_interrupted)
        thread->pending_state = DETAIL_RUNNING;
    if (thread->tracee.is_seized && tracer_serve_thread(&sampler->tracer, thread->who.tid))
        return true;
    bool is_done = capture_waiting(sampler, thread, blocked);
    if (thread_timeslices(&thread->files) != timeslices)
        return false;
    if (!is_done && !thread->is_interrupted &&
        (thread->is_suspended || wait_restarts_unseen(thread->who.pid, thread->who.tid, blocked)))
        stop(sampler, thread, DETAIL_WAITING);
    else
        emit_as_waiting(sampler, thread, timeslices);
    return true;
}

static void sample(struct sampler *sampler, struct sampled_thread *thread) {
    VECTOR_PUSH(&thread->pending, sampler->schedule.start_ns);
    uint64_t timeslices = thread_timeslices(&thread->files);
    if (timeslices && timeslices == thread->timeslices_at_sample) {
        capture_emit(sampler, thread, DETAIL_WAITING);
        return;
    }
    thread->timeslices_at_sample = 0;
    if (thread->tracee.detaches)
        tracee_rescan(&sampler->tracer, &thread->tracee);
    for (int looks = 0; thread->tracee.process; timeslices = thread_timeslices(&thread->files)) {
        struct blocked blocked;
        enum activity activity =
            looks++ < MOST_LOOKS ? thread_activity(&thread->files, &blocked) : THREAD_RUNS;
        if (activity == THREAD_HAS_ENDED)
            take_ended(sampler, thread);
        else if (activity == THREAD_IS_HIDDEN)
            capture_emit_gap(sampler, thread, "the program has privileges that the recorder lacks");
        else if (thread->tracee.transfer)
            capture_emit(sampler, thread,
                         activity == THREAD_RUNS ? DETAIL_RUNNING : DETAIL_WAITING);
        else if (activity == THREAD_RUNS)
            stop(sampler, thread, DETAIL_RUNNING);
        else if (!sample_blocked(sampler, thread, &blocked, timeslices))
            continue;
        return;
    }
}

void tick_skip(struct sampler *sampler, uint64_t ticks, const char *cause) {
    if (!ticks)
        return;
    entry_queue_add(&sampler->queue,
                    (struct entry){sampler->schedule.start_ns, ticks, .type = ENTRY_GAP,
                                   .gap = {cause, sampler->tracer.tracees.count}});
    schedule_advance(&sampler->schedule, ticks);
}

void tick_take(struct sampler *sampler) {
    struct schedule *schedule = &sampler->schedule;
    tracer_sweep(&sampler->tracer);
    tick_skip(sampler,
              schedule_missed(schedule, live_run_time(&sampler->recording->run, clock_now())),
              "the recorder was late");
    if (schedule->due_ns > live_run_time(&sampler->recording->run, clock_now()))
        return;
    if (sampler->writer_state == WRITER_LAGS) {
        tick_skip(sampler, 1, "the trace could not be written fast enough");
        return;
    }
    /* One thread may rename another, so each has its turn even if it never runs. */
    if (sampler->tracer.tracees.count)
        thread_read_name(
            sampler,
            sampled_thread_of(
                sampler->tracer.tracees.items[schedule->ticks % sampler->tracer.tracees.count]));
    sampler->has_asked_for_stops = false;
    for (size_t i = 0; i < sampler->tracer.tracees.count; i++) {
        if (sampler->tracer.tracees.items[i]->process)
            sample(sampler, sampled_thread_of(sampler->tracer.tracees.items[i]));
        if (i % THREADS_PER_CHECK == THREADS_PER_CHECK - 1 && sampler->interrupted)
            tracer_serve_signalled(&sampler->tracer); /* so that none stands still meanwhile */
    }
    sampler->ticks_with_stops += sampler->has_asked_for_stops;
    sampler->recording->result->ticks_taken++;
    schedule_advance(schedule, 1);
}
