/*
 * Stores the ticks at which a thread was ready to run, once their stack has come.
 *
 * /proc does not say whether such a thread has a processor at that moment, and our own look may
 * have taken it away. But the scheduler adds up the time in the queue. So its account decides how
 * many ticks are queued, and the wait for each stack decides which.
 */
#include <math.h>

#include "record/native/sampler.h"

#define LONG_STALL_NS (250 * UINT64_C(1000))

/* In ticks: how far a stall may take the trace from the scheduler's account. */
#define LEEWAY 3.0
#define TICKS_REMEMBERED 16.0

static uint64_t growth(uint64_t before, uint64_t now) {
    return now - MIN(before, now);
}

/* Returns the time in the queue since the last call, or UNKNOWN if the thread is gone. */
static uint64_t credit_queued_time(struct sampled_thread *thread, size_t ticks) {
    struct pending_ticks *pending = &thread->pending;
    struct thread_times times = thread_times(&thread->files);
    if (!times.timeslices)
        return UNKNOWN;
    uint64_t queued_ns = growth(pending->accounted.queued_ns, times.queued_ns);
    uint64_t run_ns = growth(pending->accounted.run_ns, times.run_ns);
    double all_ticks = (double)(ticks + pending->woken_ticks);
    /* Both times are brought up to date in steps, so their ratio is taken over some ticks. */
    double kept = exp(-all_ticks / TICKS_REMEMBERED);
    pending->recent_queued_ns = kept * pending->recent_queued_ns + (double)queued_ns;
    pending->recent_ready_ns = kept * pending->recent_ready_ns + (double)(queued_ns + run_ns);
    double credit = all_ticks * pending->recent_queued_ns / MAX(pending->recent_ready_ns, 1) -
                    (double)pending->woken_ticks;
    pending->queued_credit = MAX(MIN(pending->queued_credit, 2 * LEEWAY) + credit, -2 * LEEWAY);
    pending->accounted = times;
    pending->woken_ticks = 0;
    return queued_ns;
}

static void drop_oldest(struct pending_ticks *pending, size_t count) {
    pending->times.count -= count;
    pending->unstarted -= MIN(pending->unstarted, count);
    memmove(pending->times.items, pending->times.items + count,
            pending->times.count * sizeof *pending->times.items);
}

static struct interval tick_at(const struct sampler *sampler, uint64_t time_ns) {
    return (struct interval){time_ns, time_ns + sampler->plan->period_ns};
}

void pending_store(struct sampler *sampler, struct sampled_thread *thread, struct outcome outcome) {
    struct pending_ticks *pending = &thread->pending;
    if (!outcome.ticks)
        return;
    uint64_t queued_ns = credit_queued_time(thread, outcome.ticks);
    /* It may also have stalled because it went to sleep. */
    bool has_stalled = outcome.stalled_ns > LONG_STALL_NS && queued_ns >= outcome.stalled_ns / 2;
    double needed = outcome.stalled_ns == UNKNOWN ? 0.5 : has_stalled ? -LEEWAY : LEEWAY;
    for (size_t i = 0; i < outcome.ticks; i++) {
        bool is_queued = i < pending->unstarted || pending->queued_credit >= needed ||
                         (queued_ns == UNKNOWN && needed < 0);
        pending->queued_credit -= is_queued;
        store_samples(sampler, thread, tick_at(sampler, pending->times.items[i]),
                      DETAIL_RUNNING | (is_queued ? DETAIL_QUEUED : 0),
                      i < outcome.in_kernel ? &stack_in_kernel : &pending->stack, NULL);
    }
    drop_oldest(pending, outcome.ticks);
}

uint64_t pending_delay(const struct sampler *sampler, const struct sampled_thread *thread,
                       uint64_t clock_ns) {
    uint64_t from_ns = thread->pending.requested_ns;
    if (from_ns >= sampler->last_tick.from)
        from_ns = MAX(from_ns, sampler->last_tick.to);
    return growth(from_ns, clock_ns);
}

void pending_give_up(struct sampler *sampler, struct sampled_thread *thread, const char *cause) {
    struct pending_ticks *pending = &thread->pending;
    size_t known = pending->has_stack ? pending->times.count : pending->unstarted;
    pending_store(sampler, thread, (struct outcome){known, pending->unstarted, UNKNOWN});
    VECTOR_EACH (time_ns, &pending->times)
        store_gap(sampler, thread, tick_at(sampler, *time_ns), cause);
    pending->times.count = 0;
}
