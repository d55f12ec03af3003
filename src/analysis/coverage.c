#include "analysis/coverage.h"

struct thread_coverage {
    uint64_t tid;
    double taken, lost;
};

static void extend(struct extent *extent, uint64_t from_ns, uint64_t length_ns,
                   uint64_t period_ns) {
    extent->time.from = extent->time.to ? MIN(extent->time.from, from_ns) : from_ns;
    extent->time.to = MAX(extent->time.to, saturating_add(from_ns, length_ns));
    extent->period_ns = MAX(extent->period_ns, period_ns);
}

static void add_sample(struct coverage *coverage, const struct batch *batch,
                       const struct event *event) {
    const struct thread *thread = event->detail->thread;
    uint64_t period_ns = event->detail->period_ns;
    if (event->time_ns != UNKNOWN)
        extend(&coverage->extent, event->time_ns, saturating_multiply(event->count, period_ns),
               period_ns);
    coverage->taken += (double)event->count;
    struct thread_coverage **known =
        thread ? CACHED(&coverage->known, batch->tables, struct thread_coverage *, thread) : NULL;
    if (known && !*known)
        *known = POOL_ENTRY(&coverage->threads, struct thread_coverage, thread->tid);
    if (known && *known)
        (*known)->taken += (double)event->count;
}

static void add_gap(struct coverage *coverage, const struct finding *gap) {
    if (finding_has_extent(gap))
        extend(&coverage->extent, gap->time_ns, gap->duration_ns, gap->period_ns);
    coverage->lost += (double)gap->missing;
    coverage->has_thread_gaps |= gap->has_thread;
    struct thread_coverage *thread =
        gap->has_thread ? POOL_ENTRY(&coverage->threads, struct thread_coverage, gap->tid) : NULL;
    if (thread)
        thread->lost += (double)gap->missing;
}

void coverage_add(struct coverage *coverage, const struct batch *batch) {
    VECTOR_EACH (event, &batch->events) {
        if (event->detail->type == TRACEMILL_SAMPLE)
            add_sample(coverage, batch, event);
    }
    VECTOR_EACH (finding, &batch->findings) {
        if (finding_lost_samples(finding) && finding->missing != UNKNOWN)
            add_gap(coverage, finding);
    }
}

double coverage_factor(const struct coverage *coverage, const struct call_table *table,
                       const struct table_part *part) {
    if (coverage->taken <= 0 || !part->total)
        return 1;
    double accounted = coverage->taken;
    for (size_t id = 1; id <= pool_count(&coverage->threads); id++) {
        const struct thread_coverage *thread = pool_at(&coverage->threads, id);
        accounted += thread->taken > 0 ? thread->lost : 0;
    }
    double lacking = 0;
    for (uint32_t row = part->first_row; coverage->has_thread_gaps && row < part->end_row; row++) {
        uint64_t tid = thread_ids_of(row_context(table, row)->thread).tid;
        const struct thread_coverage *thread = pool_find(&coverage->threads, &tid, sizeof tid);
        if (thread && thread->taken > 0)
            lacking += (double)row_weight(table, row) * thread->lost / thread->taken;
    }
    return (1 + lacking / (double)part->total) * (coverage->taken + coverage->lost) / accounted;
}

void coverage_free(struct coverage *coverage) {
    pool_free(&coverage->threads);
    cache_free(&coverage->known);
    *coverage = (struct coverage){0};
}
