#include "analysis/run.h"

void runs_open(struct runs *runs, const char *value, const struct idle_rules *rules) {
    *runs = (struct runs){0};
    call_table_open(&runs->table, PRECISION_FUNCTION, KEEP_THREADS | KEEP_STATES | KEEP_ORDER,
                    value, rules);
}

void runs_take(struct runs *runs, enum side side, const struct batch *batch) {
    summary_add(&runs->summary, batch);
    call_table_add(&runs->table, batch);
    if (!runs->sides[side].count)
        sequence_add(&runs->sequences[side], batch);
}

static struct run summarise(struct runs *runs, uint64_t dropped) {
    const struct summary *summary = &runs->summary;
    const uint64_t *events = summary->all.events;
    struct run run = {.counts = summary->all,
                      .inputs = pool_count(&summary->inputs),
                      .threads = pool_count(&summary->threads),
                      .ordered_events = events[TRACEMILL_ENTRY] + events[TRACEMILL_EXIT] +
                                        events[TRACEMILL_STEP]};
    double taken = (double)events[TRACEMILL_SAMPLE] + (double)dropped;
    run.coverage = taken > 0 ? taken / (taken + (double)run.counts.findings.missing) : 1;
    struct buffer scratch = {0};
    const char *ending = summary_ending(summary, &scratch);
    run.ending = ending ? arena_copy(&runs->endings, span_of(ending)) : NULL;
    run.was_cut =
        !ending && span_is(span_of(summary_note(summary, NULL, NOTE_SOURCE_FORMAT)), "record");
    buffer_free(&scratch);
    return run;
}

bool runs_end_run(struct runs *runs, enum side side, uint64_t dropped, struct warnings *warnings,
                  tracemill_error *error) {
    struct run run = summarise(runs, dropped);
    summary_free(&runs->summary);
    runs->summary = (struct summary){0};
    if (!call_table_end_part(&runs->table, warnings, error))
        return false;
    run.part = runs->table.part;
    call_table_start_part(&runs->table);
    if (!runs->sides[side].count)
        runs->sequences[side].was_cut = run.was_cut;
    counts_add(&runs->counts[side], &run.counts);
    VECTOR_PUSH(&runs->sides[side], run);
    return memory_check(error);
}

void runs_free(struct runs *runs) {
    call_table_free(&runs->table);
    for (size_t side = 0; side < SIDES; side++) {
        VECTOR_FREE(&runs->sides[side]);
        sequence_free(&runs->sequences[side]);
    }
    summary_free(&runs->summary);
    arena_free(&runs->endings);
}

bool run_is_whole(const struct run *run) {
    return run->ending || (run->part.measure == MEASURE_CALL_TIME && !run->was_cut);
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
    return (double)weight * (double)MAX(period_ns, 1) / run->coverage;
}
