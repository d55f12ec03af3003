#include "analysis/run.h"

struct run *runs_add(run_list *runs, const char *value) {
    struct run *run = VECTOR_RESERVE(runs, runs->count + 1) ? memory_new(1, sizeof *run) : NULL;
    if (!run)
        return NULL;
    run->profile.copier.names_only = run->profile.keeps_order = true;
    run->profile.asked_value = value;
    profile_tell_states(&run->profile, NULL);
    return runs->items[runs->count++] = run;
}

void run_take(struct run *run, const struct batch *batch) {
    summary_add(&run->summary, batch);
    profile_add(&run->profile, batch);
    sequence_add(&run->sequence, batch);
}

bool run_finish(struct run *run, uint64_t dropped, struct warnings *warnings,
                tracemill_error *error) {
    const struct counts *counts = &run->summary.all;
    double taken = (double)counts->events[TRACEMILL_SAMPLE] + (double)dropped;
    run->coverage = taken > 0 ? taken / (taken + (double)counts->findings.missing) : 1;
    run->ending = summary_ending(&run->summary, &run->scratch);
    run->was_cut =
        !run->ending &&
        span_is(span_of(summary_note(&run->summary, NULL, NOTE_SOURCE_FORMAT)), "record");
    run->sequence.was_cut = run->was_cut;
    return profile_finish(&run->profile, warnings, error);
}

bool run_is_whole(const struct run *run) {
    return run->ending || (run->profile.measure == MEASURE_CALL_TIME && !run->was_cut);
}

static uint64_t sample_period(const struct profile *profile) {
    bool counts_samples = profile->measure == MEASURE_SAMPLES && profile->weighing == BY_COUNT;
    return counts_samples && !profile->lacks_period && !profile->periods_differ ? profile->period_ns
                                                                                : 0;
}

bool run_has_time(const struct run *run) {
    return sample_period(&run->profile) || !strcmp(profile_unit(&run->profile), "nanoseconds");
}

double run_amount(const struct run *run, uint64_t weight) {
    uint64_t period_ns = sample_period(&run->profile);
    return (double)weight * (double)MAX(period_ns, 1) / run->coverage;
}

void runs_free(run_list *runs) {
    VECTOR_EACH (each, runs) {
        struct run *run = *each;
        functions_free(&run->table);
        summary_free(&run->summary);
        profile_free(&run->profile);
        sequence_free(&run->sequence);
        buffer_free(&run->scratch);
        free(run);
    }
    VECTOR_FREE(runs);
}
