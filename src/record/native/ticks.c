/* One tick: finds out what each thread is doing, and stops those that run. */
#include "live/native/waits.h"
#include "live/process.h"
#include "record/native/tracer.h"

enum { MOST_LOOKS = 3, THREADS_PER_HEARING = 8 };

/* A first thread stays as a zombie until its whole process has ended. */
static void take_ended(struct tracer *tracer, struct tracee *tracee) {
    tracee->owed.count = 0;
    bool is_leader = tracee->who.tid == tracee->who.pid;
    if (!tracee->is_seized && (!is_leader || process_has_ended(tracee->who.pid)))
        tracee_forget(tracer, tracee);
}

/* At once: any delay would let short bursts of work end, and so pass for waiting. */
static void stop(struct tracer *tracer, struct tracee *tracee, uint16_t state) {
    if (tracee->is_interrupted)
        return;
    tracee->owed_state = state;
    if (stops_request(tracer, tracee))
        tracer->has_asked_for_stops = true;
    else if (thread_number(tracee->who.tid, "status", "VmSize", 10) == UNKNOWN)
        take_ended(tracer, tracee);
    else
        capture_default(tracer, tracee, "the thread could not be stopped");
}

static void pay_as_waiting(struct tracer *tracer, struct tracee *tracee, uint64_t timeslices) {
    if (timeslices != tracee->timeslices_at_wait)
        tracee->wait_seen_ns = clock_now();
    tracee->timeslices_at_sample = tracee->timeslices_at_wait = timeslices;
    capture_pay(tracer, tracee, DETAIL_WAITING);
}

/* False if it ran while its stack was being read. */
static bool sample_blocked(struct tracer *tracer, struct tracee *tracee,
                           const struct blocked *blocked, uint64_t timeslices) {
    /* It may be waiting for us, with a signal or a new child. */
    if (!tracee->is_interrupted)
        tracee->owed_state = DETAIL_RUNNING;
    if (tracee->is_seized && stops_take(tracer, tracee->who.tid))
        return true;
    bool is_done = capture_waiting(tracer, tracee, blocked);
    if (thread_timeslices(&tracee->files) != timeslices)
        return false;
    if (!is_done && !tracee->is_interrupted &&
        (tracee->is_suspended || wait_restarts_unseen(tracee->who.pid, tracee->who.tid, blocked)))
        stop(tracer, tracee, DETAIL_WAITING);
    else
        pay_as_waiting(tracer, tracee, timeslices);
    return true;
}

static void sample(struct tracer *tracer, struct tracee *tracee) {
    VECTOR_PUSH(&tracee->owed, tracer->schedule.start_ns);
    uint64_t timeslices = thread_timeslices(&tracee->files);
    if (timeslices && timeslices == tracee->timeslices_at_sample) {
        capture_pay(tracer, tracee, DETAIL_WAITING);
        return;
    }
    tracee->timeslices_at_sample = 0;
    if (tracee->is_loose)
        tracee_catch_up(tracer, tracee);
    for (int looks = 0; tracee->process; timeslices = thread_timeslices(&tracee->files)) {
        struct blocked blocked;
        enum activity activity =
            looks++ < MOST_LOOKS ? thread_activity(&tracee->files, &blocked) : THREAD_RUNS;
        if (activity == THREAD_HAS_ENDED)
            take_ended(tracer, tracee);
        else if (activity == THREAD_IS_HIDDEN)
            capture_default(tracer, tracee, "the program has privileges that the recorder lacks");
        else if (tracee->transfer)
            capture_pay(tracer, tracee, activity == THREAD_RUNS ? DETAIL_RUNNING : DETAIL_WAITING);
        else if (activity == THREAD_RUNS)
            stop(tracer, tracee, DETAIL_RUNNING);
        else if (!sample_blocked(tracer, tracee, &blocked, timeslices))
            continue;
        return;
    }
}

void tick_skip(struct tracer *tracer, uint64_t ticks, const char *cause) {
    if (!ticks)
        return;
    entry_queue_add(&tracer->queue,
                    (struct entry){tracer->schedule.start_ns, ticks, .type = ENTRY_GAP,
                                   .gap = {cause, tracer->tracees.count}});
    schedule_advance(&tracer->schedule, ticks);
}

void tick_take(struct tracer *tracer) {
    struct schedule *schedule = &tracer->schedule;
    tracees_sweep(tracer);
    tick_skip(tracer,
              schedule_missed(schedule, live_run_time(&tracer->recording->run, clock_now())),
              "the recorder was late");
    if (schedule->due_ns > live_run_time(&tracer->recording->run, clock_now()))
        return;
    if (tracer->writer_state == WRITER_LAGS) {
        tick_skip(tracer, 1, "the trace could not be written fast enough");
        return;
    }
    /* One thread may rename another, so each has its turn even if it never runs. */
    if (tracer->tracees.count)
        tracee_read_name(tracer, tracer->tracees.items[schedule->ticks % tracer->tracees.count]);
    tracer->has_asked_for_stops = false;
    for (size_t i = 0; i < tracer->tracees.count; i++) {
        if (tracer->tracees.items[i]->process)
            sample(tracer, tracer->tracees.items[i]);
        if (i % THREADS_PER_HEARING == THREADS_PER_HEARING - 1 && tracer->interrupted)
            stops_hear(tracer); /* so that none stands still while the rest are looked at */
    }
    tracer->ticks_with_stops += tracer->has_asked_for_stops;
    tracer->recording->result->ticks_taken++;
    schedule_advance(schedule, 1);
}
