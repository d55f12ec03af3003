/* A finding stays unless it is known to concern only what the filter dropped. */
#include "analysis/filter_parts.h"

enum { MOST_WAITING = 64 * KIB };

static uint64_t count_wanted_threads(struct filter *filter) {
    while (filter->counted_threads < pool_count(&filter->roster.by_key)) {
        const struct thread_key *key = pool_at(&filter->roster.by_key, ++filter->counted_threads);
        uint64_t *count = MEMO_AT(&filter->wanted_threads, uint64_t, (size_t)key->input);
        if (count)
            *count += filter_wants_member(filter, roster_keyed(key), NULL);
    }
    const uint64_t *count = MEMO_AT(&filter->wanted_threads, uint64_t, filter->input);
    return count ? *count : 0;
}

static uint64_t ticks_before(const struct finding *gap, uint64_t period_ns, uint64_t time_ns) {
    return time_ns > gap->time_ns ? (time_ns - gap->time_ns - 1) / period_ns + 1 : 0;
}

/* Each tick of a gap lost as many samples, and at most one of each thread. */
static uint64_t missing_within(struct filter *filter, const struct finding *gap,
                               struct interval kept) {
    uint64_t period = gap->period_ns ? gap->period_ns : MAX(gap->duration_ns / gap->missing, 1);
    uint64_t all = ticks_before(gap, period, saturating_add(gap->time_ns, gap->duration_ns));
    uint64_t ticks = ticks_before(gap, period, kept.to) - ticks_before(gap, period, kept.from);
    uint64_t missing =
        ticks >= all
            ? gap->missing
            : (uint64_t)((long double)gap->missing * (long double)ticks / (long double)all);
    if (filter->options->threads.count && gap->period_ns)
        missing = MIN(missing, saturating_multiply(ticks, count_wanted_threads(filter)));
    return missing;
}

static bool cut_gap(struct filter *filter, struct batch *batch, struct finding *gap,
                    struct interval kept) {
    uint64_t missing = missing_within(filter, gap, kept);
    if (missing != gap->missing) {
        filter->scratch.size = 0;
        buffer_printf(&filter->scratch, "%.*s; a filter kept %s of them", SPAN_FORMAT(gap->message),
                      say_number(missing).text);
        gap->message = arena_keep(&batch->arena, buffer_span(&filter->scratch));
    }
    if (gap->period_ns) /* so that it still starts on a tick */
        kept.from = gap->time_ns + gap->period_ns * ticks_before(gap, gap->period_ns, kept.from);
    gap->missing = missing;
    gap->time_ns = kept.from;
    gap->duration_ns = kept.to - kept.from;
    return missing;
}

/* False if nothing is left of it. */
static bool cut(struct filter *filter, struct batch *batch, struct finding *finding) {
    if (finding->has_thread && filter->options->threads.count) {
        struct member stranger = {.thread = {.pid = finding->pid, .tid = finding->tid}};
        const struct member *member =
            roster_find(&filter->roster, filter->input, finding->pid, finding->tid);
        if (!filter_wants_member(filter, member ? member : &stranger, NULL))
            return false;
    }
    if (!finding->has_time)
        return true;
    uint64_t end_ns = saturating_add(finding->time_ns, MAX(finding->duration_ns, 1));
    struct interval kept = {MAX(finding->time_ns, filter->window.from),
                            MIN(end_ns, filter->window.to)};
    if (kept.from >= kept.to)
        return false;
    return !finding->missing || !finding_has_extent(finding) ||
           cut_gap(filter, batch, finding, kept);
}

static void move_findings(struct batch *to, struct batch *from) {
    VECTOR_EACH (finding, &from->findings)
        batch_add_finding(to, finding);
    from->findings.count = 0;
}

void filter_findings(struct filter *filter, struct batch *batch, bool ends_file) {
    struct batch *waiting = &filter->waiting;
    bool is_left_over = waiting->findings.count && waiting->input != batch->input;
    size_t uncut = is_left_over ? waiting->findings.count : 0; /* their input had no timed event */
    bool waits = !filter->knows_window && !ends_file && !is_left_over &&
                 waiting->findings.count < MOST_WAITING;
    if (waits || waiting->findings.count)
        move_findings(waiting, batch);
    waiting->input = batch->input;
    if (waits)
        return;
    move_findings(batch, waiting);
    batch_clear(waiting);
    size_t kept = 0;
    for (size_t i = 0; i < batch->findings.count; i++)
        if (i < uncut || cut(filter, batch, &batch->findings.items[i]))
            batch->findings.items[kept++] = batch->findings.items[i];
    batch->findings.count = kept;
}
