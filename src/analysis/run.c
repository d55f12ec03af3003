#include "analysis/run.h"

void runs_open(struct runs *runs, const char *value, const struct idle_rules *rules) {
    *runs = (struct runs){0};
    call_table_open(&runs->table, PRECISION_FUNCTION, KEEP_THREADS | KEEP_STATES | KEEP_ORDER,
                    value, rules);
}

void runs_take(struct runs *runs, enum side side, const struct batch *batch) {
    summary_add(&runs->summary, batch);
    call_table_add(&runs->table, batch);
    coverage_add(&runs->coverage, batch);
    VECTOR_EACH (event, &batch->events) {
        if (runs->table.omits_queued && event->detail->flags & DETAIL_QUEUED)
            runs->queued_ns += (double)event->count * (double)event->detail->period_ns;
    }
    if (!runs->sides[side].count)
        sequence_add(&runs->sequences[side], batch);
}

static struct run summarise(struct runs *runs, uint64_t samples_seen) {
    const struct summary *summary = &runs->summary;
    const uint64_t *events = summary->all.events;
    struct run run = {.counts = summary->all, .queued_ns = runs->queued_ns};
    run.inputs = pool_count(&summary->inputs);
    run.threads = pool_count(&summary->threads);
    run.ordered_events = events[TRACEMILL_ENTRY] + events[TRACEMILL_EXIT] + events[TRACEMILL_STEP];
    run.samples_taken = MAX(samples_seen, events[TRACEMILL_SAMPLE]);
    struct buffer scratch = {0};
    const char *ending = summary_ending(summary, &scratch);
    run.ending = ending ? pool_add_text(&runs->texts, span_of(ending)) : NULL;
    run.was_cut =
        !ending && span_is(span_of(summary_note(summary, NULL, NOTE_SOURCE_FORMAT)), "record");
    buffer_free(&scratch);
    return run;
}

void run_set_coverage(struct run *run, const struct call_table *table,
                      const struct coverage *coverage) {
    run->extent = coverage->extent;
    run->has_thread_gaps = coverage->has_thread_gaps;
    run->loss_factor = coverage_factor(coverage, table, &run->part);
}

bool runs_end_run(struct runs *runs, enum side side, const char *name, uint64_t samples_seen,
                  struct warnings *warnings, tracemill_error *error) {
    struct run run = summarise(runs, samples_seen);
    run.name = pool_add_text(&runs->texts, span_of(name));
    summary_free(&runs->summary);
    runs->summary = (struct summary){0};
    runs->queued_ns = 0;
    const char *value = runs->table.asked_value;
    bool asks_cpu = runs->table.asks_cpu;
    if (run_is_blank(&run)) { /* it has no values, and that is no fault of the user's */
        runs->table.asked_value = NULL;
        runs->table.asks_cpu = false;
    }
    bool is_weighed = call_table_end_part(&runs->table, warnings, error);
    runs->table.asked_value = value;
    runs->table.asks_cpu = asks_cpu;
    if (!is_weighed)
        return false;
    run.part = runs->table.part;
    run_set_coverage(&run, &runs->table, &runs->coverage);
    coverage_free(&runs->coverage);
    call_table_start_part(&runs->table);
    if (!runs->sides[side].count)
        runs->sequences[side].was_cut = run.was_cut;
    counts_add(&runs->counts[side], &run.counts);
    VECTOR_PUSH(&runs->sides[side], run);
    return memory_check(error);
}

/* A number after the last dot is part of the name, as in "run.1". */
static struct span without_extension(const char *name) {
    struct span stem;
    struct span extension;
    bool has_one = span_split_last(span_of(name), ".", &stem, &extension) && extension.size &&
                   is_letter(extension.data[0]) && !span_contains(extension, "/");
    return has_one ? stem : span_of(name);
}

struct design runs_design(const struct runs *runs) {
    const run_list *sides = runs->sides;
    struct design design = {{sides[BEFORE].count, sides[AFTER].count},
                            sides[BEFORE].count == sides[AFTER].count && sides[BEFORE].count > 1};
    for (size_t i = 0; design.is_paired && i < sides[BEFORE].count; i++)
        design.is_paired = span_equal(without_extension(sides[BEFORE].items[i].name),
                                      without_extension(sides[AFTER].items[i].name));
    return design;
}

double runs_queued_ns(const struct runs *runs, enum side side) {
    double sum = 0;
    VECTOR_EACH (run, &runs->sides[side])
        sum += run_queued_ns(run);
    return sum / (double)runs->sides[side].count;
}

void runs_free(struct runs *runs) {
    call_table_free(&runs->table);
    for (size_t side = 0; side < SIDES; side++) {
        VECTOR_FREE(&runs->sides[side]);
        sequence_free(&runs->sequences[side]);
    }
    summary_free(&runs->summary);
    coverage_free(&runs->coverage);
    pool_free(&runs->texts);
}

bool run_is_whole(const struct run *run) {
    return run->ending || (run->part.measure == MEASURE_CALL_TIME && !run->was_cut);
}

bool run_is_blank(const struct run *run) {
    return !run->counts.events[TRACEMILL_SAMPLE] && !run->ordered_events &&
           (run->samples_taken || run->ending);
}

static uint64_t sample_period(const struct table_part *part) {
    bool counts_samples = part->measure == MEASURE_SAMPLES && part->weighing == BY_COUNT;
    return counts_samples && !part->lacks_period && !part->periods_differ ? part->period_ns : 0;
}

bool run_has_time(const struct run *run) {
    return sample_period(&run->part) || !strcmp(part_unit(&run->part), "nanoseconds");
}

double run_amount(const struct run *run, uint64_t weight) {
    uint64_t period_ns = sample_period(&run->part);
    return (double)weight * (double)MAX(period_ns, 1) * run->loss_factor;
}
