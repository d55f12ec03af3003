#include "analysis/holds.h"

/* Dumps are numbered from here, so that none is at the time of a sample that has one. */
#define FIRST_DUMP (UINT64_C(1) << 63)

enum { FEWEST_TO_SETTLE = 1024 };

struct dumped_thread {
    uint64_t tid;
    uint64_t next_dump;
};

struct sample_run dump_clock_place(struct dump_clock *clock, struct sample_run run) {
    if (run.time_ns != UNKNOWN)
        return run;
    if (run.input != clock->input) {
        dump_clock_free(clock);
        *clock = (struct dump_clock){.input = run.input};
    }
    struct dumped_thread *thread = POOL_ENTRY(&clock->threads, struct dumped_thread, run.tid);
    if (thread && thread->next_dump > clock->current)
        clock->current = clock->next;
    clock->next = MAX(clock->next, clock->current + run.count);
    if (thread)
        thread->next_dump = clock->current + run.count;
    run.time_ns = FIRST_DUMP + clock->current;
    run.period_ns = 1;
    return run;
}

void dump_clock_free(struct dump_clock *clock) {
    pool_free(&clock->threads);
}

struct thread_span span_of_run(struct sample_run run) {
    uint64_t length = MAX(saturating_multiply(run.count, run.period_ns), 1);
    return (struct thread_span){
        run.input, run.tid, {run.time_ns, saturating_add(run.time_ns, length)}};
}

static int compare_threads(const struct thread_span *a, const struct thread_span *b) {
    return a->input != b->input ? COMPARE(a->input, b->input) : COMPARE(a->tid, b->tid);
}

int thread_span_compare(const void *left, const void *right) {
    const struct thread_span *a = left;
    const struct thread_span *b = right;
    return spans_share_thread(a, b) ? COMPARE(a->time.from, b->time.from) : compare_threads(a, b);
}

size_t thread_span_search(const void *items, size_t count, size_t item_size,
                          const struct thread_span *key) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        const struct thread_span *span = (const void *)((const char *)items + middle * item_size);
        int order = compare_threads(span, key);
        if (order < 0 || (!order && span->time.to <= key->time.from))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static bool extend(struct thread_span *span, const struct thread_span *next) {
    if (!span || !spans_share_thread(span, next) || next->time.from < span->time.from ||
        next->time.from > span->time.to)
        return false;
    span->time.to = MAX(span->time.to, next->time.to);
    return true;
}

static void settle(struct holds *holds) {
    struct thread_span *spans = holds->spans.items;
    size_t kept = 0;
    VECTOR_SORT(&holds->spans, thread_span_compare);
    for (size_t i = 0; i < holds->spans.count; i++)
        if (!kept || !extend(&spans[kept - 1], &spans[i]))
            spans[kept++] = spans[i];
    holds->settled = holds->spans.count = kept;
}

void holds_add(struct holds *holds, struct sample_run waiter, uint64_t holder) {
    struct thread_span span = span_of_run(waiter);
    span.tid = holder;
    if (!extend(VECTOR_LAST(&holds->spans), &span))
        VECTOR_PUSH(&holds->spans, span);
    if (holds->spans.count > 2 * holds->settled + FEWEST_TO_SETTLE)
        settle(holds);
}

/* Two threads' samples of one tick need not have the same time, so each goes by its middle. */
uint64_t holds_split(struct holds *holds, struct sample_run run, bool *is_holder) {
    if (holds->settled != holds->spans.count)
        settle(holds);
    struct thread_span key = {run.input, run.tid, {run.time_ns + run.period_ns / 2, UNKNOWN}};
    size_t place = thread_span_search(holds->spans.items, holds->spans.count, sizeof key, &key);
    const struct thread_span *hold = place < holds->spans.count ? &holds->spans.items[place] : NULL;
    bool has_more = hold && spans_share_thread(hold, &key);
    *is_holder = has_more && hold->time.from <= key.time.from;
    if (!has_more || !run.period_ns)
        return run.count;
    uint64_t change = *is_holder ? hold->time.to : hold->time.from;
    return MIN(run.count, (change - key.time.from - 1) / run.period_ns + 1);
}

void holds_free(struct holds *holds) {
    VECTOR_FREE(&holds->spans);
}
