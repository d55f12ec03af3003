/*
 * Gets the stacks of running threads from perf_event_open, in the way that costs each the least.
 *
 * As a rule a thread's timer is armed at a tick, and fires once. One that runs all the time gets a
 * timer that repeats, which takes half the interrupts. One that switches all the time would pay for
 * any timer of its own at each switch. With the privilege its processor gets the timer; without,
 * its own is armed at most a hundred times a second.
 *
 * The kernel goes on charging for a thread's own timer after that is closed. So with the privilege,
 * a thread's first few firings, while its habits are unknown, come from its processor if they can.
 */
#include <errno.h>

#include "live/process.h"
#include "record/native/timer_samples.h"

#define STUCK_NS (10 * NS_PER_MS)
#define ARMING_PAUSE_NS (9 * NS_PER_MS)
#define SHORT_TURN_NS (NS_PER_MS / 5)
#define BORROWING_NS (NS_PER_MS / 2)

enum {
    LOOKS_TO_CHANGE_MODE = 8,
    MOST_LOANS = 8,
    MOST_SWITCHES = 8,
    MOST_PENDING = 16,
    SPARED_WAKE_PAGES = 64
};

static size_t ticks_up_to(const struct sampler *sampler, const struct sampled_thread *thread,
                          uint64_t clock_ns) {
    return VECTOR_COUNT_UP_TO(&thread->pending.times,
                              live_run_time(&sampler->recording->run, clock_ns));
}

/* The ticks share the firings since the last sample, of which all but this were in the kernel. */
static size_t ticks_in_kernel(struct sampler *sampler, size_t ticks, uint64_t silent_firings) {
    double share = (double)silent_firings / (double)(silent_firings + 1);
    return MIN(ticks, (size_t)((double)ticks * share + erand48(sampler->schedule.chance)));
}

static void take_sample(struct sampler *sampler, struct sampled_thread *thread,
                        const struct timer_sample *sample) {
    struct thread_timer *timer = &thread->timer;
    uint64_t time_ns = sample->fields.time_ns;
    struct outcome outcome = {ticks_up_to(sampler, thread, time_ns), 0, UNKNOWN};
    uint64_t silent_firings = 0;
    if (!sampler->tasks.sees_kernel && !sample->follows_loss)
        silent_firings = MAX(sample->counted_ns / (timer->own.period_ns / 4) + 1, 4) / 4 - 1;
    if (timer->mode == TIMER_FIRES_ONCE) {
        uint64_t delay_ns = pending_delay(sampler, thread, time_ns);
        outcome.in_kernel = silent_firings ? outcome.ticks : 0;
        if (!timer->hot_looks)
            outcome.stalled_ns = delay_ns - MIN(delay_ns, sample->counted_ns);
        timer->is_armed = false;
    } else {
        outcome.in_kernel = ticks_in_kernel(sampler, outcome.ticks, silent_firings);
        thread->pending.has_stack = true;
    }
    timer_capture(sampler, thread, &sample->fields);
    pending_store(sampler, thread, outcome);
}

void timer_take_until(struct sampler *sampler, struct sampled_thread *thread, uint64_t until_ns) {
    struct sample_timer *own = &thread->timer.own;
    for (struct timer_sample sample; timer_next(sampler, own, until_ns, &sample);) {
        take_sample(sampler, thread, &sample);
        perf_ring_drop(&own->ring, &sample.record);
    }
}

/* False unless its timer has fired since its last sample, and so only in the kernel. */
static bool take_silent_firings(struct sampler *sampler, struct sampled_thread *thread) {
    struct pending_ticks *pending = &thread->pending;
    if (sampler->tasks.sees_kernel || !pending->times.count ||
        !timer_silent_firings(&thread->timer.own))
        return false;
    pending->stack.frames.count = pending->stack.kernel_frames = 0;
    pending->stack.flags = DETAIL_PARTIAL;
    pending->has_stack = thread->timer.mode == TIMER_REPEATS;
    pending_store(sampler, thread, (struct outcome){pending->times.count, 0, UNKNOWN});
    return true;
}

static void close_own(struct sampler *sampler, struct sampled_thread *thread) {
    timer_close(sampler, &thread->timer.own);
    thread->timer.is_armed = thread->timer.is_borrowed = false;
}

/* A sample serves the tick of its period, so those of a timer that repeats wait for the look. */
static uint64_t period_start(const struct sampler *sampler) {
    return sampler->recording->run.origin_ns + sampler->schedule.start_ns;
}

static void collect(struct sampler *sampler, struct sampled_thread *thread) {
    struct thread_timer *timer = &thread->timer;
    timer_take_until(sampler, thread,
                     timer->mode == TIMER_REPEATS ? period_start(sampler) : UNKNOWN);
    if (timer->mode == TIMER_REPEATS && thread->pending.times.count >= MOST_PENDING / 2)
        take_silent_firings(sampler, thread);
    /* To arm a timer in the moment that it disarms itself has no effect. */
    if (timer->is_armed && (take_silent_firings(sampler, thread) ||
                            thread->times.run_ns > timer->armed_run_ns + STUCK_NS)) {
        timer_take_until(sampler, thread, UNKNOWN);
        close_own(sampler, thread);
    }
}

static void revisit_later(struct sampler *sampler, const struct sampled_thread *thread) {
    uint64_t now_ns = clock_now();
    uint64_t pause_ns = MAX(2 * thread->timer.own.period_ns, now_ns - thread->pending.requested_ns);
    if (thread->timer.is_armed && !sampler->tasks.sees_kernel)
        sampler->revisit_ns = MIN(sampler->revisit_ns, now_ns + pause_ns);
}

void timers_revisit(struct sampler *sampler) {
    task_watch_take(sampler);
    sampler->revisit_ns = UNKNOWN;
    VECTOR_EACH (thread, &sampler->threads) {
        if (!(*thread)->timer.is_armed)
            continue;
        collect(sampler, *thread);
        revisit_later(sampler, *thread);
    }
}

static void release(struct sampler *sampler, struct sampled_thread *thread, uint64_t until_ns) {
    timer_take_until(sampler, thread, until_ns);
    take_silent_firings(sampler, thread);
    close_own(sampler, thread);
    thread->timer.mode = TIMER_FIRES_ONCE;
}

static void collect_any(struct sampler *sampler) {
    VECTOR_EACH (timer, &sampler->processor_timers) {
        for (struct timer_sample sample; timer_next(sampler, timer, period_start(sampler), &sample);
             perf_ring_drop(&timer->ring, &sample.record)) {
            struct sampled_thread *thread = thread_find(sampler, (pid_t)sample.fields.tid);
            if (!thread || thread->timer.mode != TIMER_OF_PROCESSOR)
                continue;
            timer->used_ns = sample.fields.time_ns;
            take_sample(sampler, thread, &sample);
        }
    }
}

static bool open_processor_timer(struct sampler *sampler, const struct sampled_thread *thread) {
    uint64_t cpu = thread_stat(thread->who.tid, STAT_PROCESSOR);
    if (cpu >= sampler->tasks.rings.count)
        return false;
    while (sampler->processor_timers.count <= cpu && !memory_has_failed())
        VECTOR_PUSH(&sampler->processor_timers, (struct sample_timer){0});
    if (cpu >= sampler->processor_timers.count)
        return false;
    struct sample_timer *timer = &sampler->processor_timers.items[cpu];
    timer->used_ns = clock_now();
    return timer->ring.header || timer_open(sampler, timer, -1, (int)cpu, true);
}

static void close_unused(struct sampler *sampler, uint64_t since_ns) {
    VECTOR_EACH (thread, &sampler->threads) {
        if (!(*thread)->pending.times.count && (*thread)->timer.own.used_ns < since_ns)
            close_own(sampler, *thread);
    }
    VECTOR_EACH (timer, &sampler->processor_timers) {
        if (timer->used_ns < since_ns)
            timer_close(sampler, timer);
    }
}

/* A timer is worth more than wake pages, which only save time. */
static bool open_own(struct sampler *sampler, struct sampled_thread *thread) {
    bool repeats = thread->timer.mode == TIMER_REPEATS;
    if (thread->timer.own.ring.header ||
        timer_open(sampler, &thread->timer.own, thread->who.tid, -1, repeats))
        return true;
    if (errno != ENOMEM && errno != EMFILE)
        return false;
    close_unused(sampler, sampler->last_tick.from);
    if (sampler->wake_pages)
        sampler->most_wake_pages =
            sampler->wake_pages - MIN(sampler->wake_pages, SPARED_WAKE_PAGES);
    for (size_t i = 0; i < sampler->threads.count && sampler->wake_pages > sampler->most_wake_pages;
         i++)
        wake_page_close(sampler, sampler->threads.items[i]);
    thread->timer.mode = TIMER_FIRES_ONCE;
    thread->timer.busy_looks = 0;
    return timer_open(sampler, &thread->timer.own, thread->who.tid, -1, false);
}

/* Once false, it is so for good. All of a tick's tries together take only a small part of it. */
static bool borrow(struct sampler *sampler, struct sampled_thread *thread) {
    struct thread_timer *timer = &thread->timer;
    uint64_t deadline_ns = sampler->tick_began_ns + MIN(sampler->plan->period_ns / 2, BORROWING_NS);
    if (timer->is_borrowed)
        close_own(sampler, thread);
    timer->is_borrowed =
        sampler->tasks.sees_all_tasks && timer->mode == TIMER_FIRES_ONCE &&
        timer->loans < MOST_LOANS &&
        timer_fire_on_processor(sampler, &timer->own, thread->who.tid, deadline_ns);
    timer->loans = timer->is_borrowed ? timer->loans + 1 : MOST_LOANS;
    return timer->is_borrowed;
}

static enum timer_mode choose_mode(const struct sampler *sampler, struct sampled_thread *thread,
                                   struct look look) {
    struct thread_timer *timer = &thread->timer;
    bool switches_often = look.timeslices >= 4 &&
                          look.elapsed_ns / look.timeslices <= SHORT_TURN_NS &&
                          look.run_ns >= look.elapsed_ns / 8;
    timer->hot_looks =
        switches_often ? LOOKS_TO_CHANGE_MODE : timer->hot_looks - !!timer->hot_looks;
    bool is_busy = look.is_runnable && look.timeslices <= MOST_SWITCHES &&
                   thread->pending.times.count < (timer->mode == TIMER_REPEATS ? MOST_PENDING : 3);
    timer->busy_looks = is_busy ? timer->busy_looks + 1 : 0;
    if (timer->hot_looks)
        return sampler->tasks.sees_all_tasks ? TIMER_OF_PROCESSOR : TIMER_FIRES_ONCE;
    return timer->busy_looks >= LOOKS_TO_CHANGE_MODE ? TIMER_REPEATS : TIMER_FIRES_ONCE;
}

/* A thread that has gone to sleep would get its next stack much later, so the last is nearer. */
static void change_mode(struct sampler *sampler, struct sampled_thread *thread,
                        enum timer_mode mode, bool is_runnable) {
    release(sampler, thread, UNKNOWN);
    if (!is_runnable && thread->pending.has_stack)
        pending_give_up(sampler, thread, NULL);
    thread->pending.has_stack = false;
    thread->timer.mode = mode;
}

static bool request(struct sampler *sampler, struct sampled_thread *thread, struct look look) {
    struct thread_timer *timer = &thread->timer;
    enum timer_mode mode = choose_mode(sampler, thread, look);
    bool is_new_mode = mode != timer->mode;
    if (is_new_mode)
        change_mode(sampler, thread, mode, look.is_runnable);
    if (mode == TIMER_OF_PROCESSOR) {
        bool may_have_moved = is_new_mode || thread->pending.times.count > 2;
        if (!may_have_moved || open_processor_timer(sampler, thread))
            return true;
        change_mode(sampler, thread, TIMER_FIRES_ONCE, look.is_runnable);
    }
    if (!thread->pending.times.count || timer->is_armed ||
        (timer->hot_looks && clock_now() - thread->pending.requested_ns < ARMING_PAUSE_NS))
        return true;
    if (!borrow(sampler, thread) && !open_own(sampler, thread))
        return false;
    thread->pending.requested_ns = timer->own.used_ns = clock_now();
    timer->armed_run_ns = thread->times.run_ns;
    timer->is_armed =
        timer->mode == TIMER_FIRES_ONCE && (timer->is_borrowed || timer_arm(&timer->own));
    revisit_later(sampler, thread);
    return timer->is_armed || timer->mode == TIMER_REPEATS;
}

const struct stack_source stacks_by_timer = {request, collect_any, collect, release, close_unused};
