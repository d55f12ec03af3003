/* Follows a thread that waits. Its stack is taken once, from /proc and its memory. */
#include <errno.h>
#include <unistd.h>

#include "live/native/user_registers.h"
#include "record/native/sampler.h"

enum { FIRST_COPY = 8 * KIB, LOOKS_TO_COUNT_AS_AWAKE = 8 };

static bool has_not_run(struct sampled_thread *thread) {
    return thread->times.timeslices &&
           thread_times(&thread->files).timeslices == thread->times.timeslices;
}

/* False if it ran meanwhile. Its stack then goes only as far as each call bears out the next. */
static bool capture(struct sampler *sampler, struct sampled_thread *thread,
                    const struct blocked *blocked) {
    struct stack_memory *memory = &sampler->memory;
    struct registers registers =
        registers_in_system_call(NATIVE_ARCHITECTURE, blocked->pc, blocked->sp,
                                 blocked->call >= 0 ? blocked->arguments : NULL);
    stack_memory_copy(memory, thread->who.tid, blocked->sp, FIRST_COPY);
    memory->stands_still = has_not_run(thread);
    memory->has_doubts = !memory->stands_still;
    capture_stack(sampler, thread, &registers, true, &thread->sleep.stack);
    if (memory->stands_still && memory->ran_out && !has_not_run(thread)) {
        memory->stands_still = false;
        capture_stack(sampler, thread, &registers, true, &thread->sleep.stack);
    }
    return memory->stands_still;
}

void sleep_begin(struct sampler *sampler, struct sampled_thread *thread,
                 const struct blocked *blocked) {
    struct sleep *sleep = &thread->sleep;
    sleep->is_current = capture(sampler, thread, blocked);
    sleep->is_woken = false;
    sleep->was_polled = true;
    sleep->from_ns = thread->next_tick_ns;
    wait_reason_read(sampler, thread, blocked);
    if (!sleep->is_current && sampler->recording->run.origin_ns)
        store_samples(sampler, thread, (struct interval){sleep->from_ns, sampler_tick_end(sampler)},
                      DETAIL_WAITING, &sleep->stack, &sleep->reason);
}

static void store_until(struct sampler *sampler, struct sampled_thread *thread, uint64_t until_ns) {
    struct sleep *sleep = &thread->sleep;
    struct interval ticks = {sleep->from_ns, until_ns};
    if (sleep->is_woken) {
        store_samples(sampler, thread, ticks, DETAIL_RUNNING | DETAIL_QUEUED, &sleep->stack, NULL);
        thread->pending.woken_ticks += (ticks.to - ticks.from) / sampler->plan->period_ns;
    } else {
        store_samples(sampler, thread, ticks, DETAIL_WAITING, &sleep->stack, &sleep->reason);
    }
    sleep->from_ns = until_ns;
}

void sleep_store(struct sampler *sampler, struct sampled_thread *thread) {
    if (thread->sleep.is_current)
        store_until(sampler, thread, thread->next_tick_ns);
}

/* A lock may change hands while those who wait for it sleep on. */
void sleep_extend(struct sampler *sampler, struct sampled_thread *thread) {
    struct wait_reason *reason = &thread->sleep.reason;
    pid_t holder = reason->source ? wait_holder(sampler, thread) : reason->holder;
    if (holder != reason->holder && reason->source) /* otherwise it has been the same all along */
        sleep_store(sampler, thread);
    reason->holder = holder;
    thread->sleep.was_polled = false;
    thread->sleep.looks_awake = 0;
    thread->next_tick_ns = sampler_tick_end(sampler);
}

void sleep_poll(struct sampler *sampler, struct sampled_thread *thread) {
    struct blocked blocked;
    if (!thread->sleep.is_woken && thread_activity(&thread->files, &blocked) == THREAD_RUNS) {
        store_until(sampler, thread, sampler->schedule.start_ns);
        thread->sleep.is_woken = true;
    }
    sleep_extend(sampler, thread);
    thread->sleep.was_polled = true;
}

/*
 * A wake page does not show a thread that is woken and still queued, but the scheduler says how
 * long that lasted. Any further waits in the queue came after the last look.
 */
static uint64_t ticks_spent_woken(struct sampler *sampler, const struct sampled_thread *thread,
                                  struct thread_times times) {
    uint64_t period_ns = sampler->plan->period_ns;
    if (times.timeslices <= thread->times.timeslices || times.queued_ns < thread->times.queued_ns)
        return 0;
    uint64_t all_ns = times.queued_ns - thread->times.queued_ns;
    uint64_t since_ns = sampler_tick_end(sampler) - thread->next_tick_ns;
    uint64_t first_ns =
        MAX(all_ns / (times.timeslices - thread->times.timeslices), all_ns - MIN(all_ns, since_ns));
    first_ns -= MIN(first_ns, since_ns - period_ns); /* for ticks that were skipped */
    return (uint64_t)((double)first_ns / (double)period_ns + erand48(sampler->schedule.chance));
}

void sleep_end(struct sampler *sampler, struct sampled_thread *thread, struct thread_times times) {
    struct sleep *sleep = &thread->sleep;
    if (sleep->is_current && !sleep->was_polled && !sleep->is_woken) {
        uint64_t woken_ns = ticks_spent_woken(sampler, thread, times) * sampler->plan->period_ns;
        store_until(sampler, thread,
                    thread->next_tick_ns - MIN(woken_ns, thread->next_tick_ns - sleep->from_ns));
        sleep->is_woken = true;
    }
    sleep_store(sampler, thread);
    sleep->is_current = false;
    if (++sleep->looks_awake >= LOOKS_TO_COUNT_AS_AWAKE)
        wake_page_close(sampler, thread);
}

/* The kernel rewrites an event's first page whenever its thread gets a processor. */
void wake_page_open(struct sampler *sampler, struct sampled_thread *thread) {
    struct perf_event_attr attributes = {.config = PERF_COUNT_SW_DUMMY, .exclude_kernel = true};
    if (sampler->wake_pages >= sampler->most_wake_pages)
        return;
    struct perf_ring *page = &thread->sleep.wake_page;
    if (perf_ring_open(page, attributes, thread->who.tid, -1, 0)) {
        sampler->wake_pages++;
        close(page->fd); /* the mapping keeps the event */
        page->fd = -1;
    } else if (errno == ENOMEM || errno == EMFILE) {
        sampler->most_wake_pages = sampler->wake_pages;
    }
    thread->sleep.has_settled = false;
}

void wake_page_close(struct sampler *sampler, struct sampled_thread *thread) {
    sampler->wake_pages -= thread->sleep.wake_page.header != NULL;
    perf_ring_close(&thread->sleep.wake_page);
}
