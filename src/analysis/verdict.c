#include "analysis/verdict.h"

/* So that a change of exactly the threshold counts, however it was rounded. */
#define ROUNDING 1e-9

struct contents {
    bool has_samples, has_sequence, has_call_time; /* in every run */
    bool has_time, lacks_time;                     /* in some */
};

static struct contents contents_of(const run_list *runs) {
    struct contents contents = {true, true, .has_call_time = true};
    VECTOR_EACH (run, runs) {
        contents.has_samples &= run->part.has[MEASURE_SAMPLES];
        contents.has_sequence &= run->ordered_events > 0;
        contents.has_call_time &= run->part.measure == MEASURE_CALL_TIME;
        contents.has_time |= run_has_time(run);
        contents.lacks_time |= !run_has_time(run);
    }
    return contents;
}

/* A stepping log may end in a backtrace, which does not make it a profile. */
static bool choose_kind(struct comparison *comparison, struct contents before,
                        struct contents after, tracemill_error *error) {
    comparison->of_samples =
        !(before.has_sequence && after.has_sequence) && before.has_samples && after.has_samples;
    bool of_sequences = (before.has_sequence || after.has_sequence) &&
                        (before.has_sequence || !before.has_samples) &&
                        (after.has_sequence || !after.has_samples);
    return comparison->of_samples || of_sequences ||
           fail(error, TRACEMILL_FOREIGN, "%s has no samples, so it cannot be compared with %s",
                comparison->names[before.has_samples], comparison->names[!before.has_samples]);
}

static bool check_times(const struct comparison *comparison, struct warnings *warnings,
                        tracemill_error *error) {
    struct contents before = contents_of(&comparison->runs.sides[BEFORE]);
    struct contents after = contents_of(&comparison->runs.sides[AFTER]);
    bool lacks_time = before.lacks_time || after.lacks_time;
    if (!(comparison->of_samples || (before.has_call_time && after.has_call_time)) ||
        (lacks_time && (before.has_time || after.has_time)))
        return fail(error, TRACEMILL_USAGE,
                    "%s does not say how long things took, so times cannot be compared",
                    comparison->names[!before.lacks_time]);
    if (lacks_time)
        warn(warnings,
             "the traces have no times, so their %s are compared; that holds only if they were "
             "taken at one rate",
             part_unit(&comparison->runs.sides[BEFORE].items[0].part));
    if (comparison->has_cut_run)
        warn(
            warnings,
            "a recording stopped before its program did, so its time is not that of the same work");
    return true;
}

/* Single runs of calls are measured, not sampled, so there the user's limit alone decides. */
static bool is_beyond_noise(const struct comparison *comparison, bool is_real) {
    return is_real ||
           (!comparison->of_samples &&
            comparison->runs.sides[BEFORE].count + comparison->runs.sides[AFTER].count == SIDES);
}

/* In runs to the end, a share also grows when something else gets cheaper. */
static bool fails_by_share(const struct comparison *comparison, const struct change *change) {
    double least = comparison->criteria.threshold - ROUNDING;
    if (comparison->criteria.threshold < 0)
        return comparison->criteria.slower < 0 && comparison->of_samples && change->is_real;
    bool has_times = comparison->are_whole && comparison->shares.has_time;
    return is_beyond_noise(comparison, change->is_real) && change->points > 0 &&
           change->points >= least &&
           (!has_times ||
            (change->growth >= least && is_beyond_noise(comparison, change->growth_is_real)));
}

static bool fails_by_time(const struct comparison *comparison, const struct change *change) {
    return comparison->criteria.slower >= 0 &&
           is_beyond_noise(comparison, change->growth_is_real) && change->growth > 0 &&
           change->growth >= comparison->criteria.slower - ROUNDING;
}

static void judge_changes(struct comparison *comparison) {
    comparison->is_slower_in_all = fails_by_time(comparison, &comparison->shares.whole);
    VECTOR_EACH (each, &comparison->shares.ranked) {
        struct share_change *change = (struct share_change *)*each;
        bool by_share =
            fails_by_share(comparison, &change->self) || fails_by_share(comparison, &change->total);
        bool by_time =
            fails_by_time(comparison, &change->self) || fails_by_time(comparison, &change->total);
        comparison->changed += by_share;
        comparison->slower += by_time;
        change->fails = by_share || by_time;
    }
}

/* A log that stops early says nothing of how its run ended, but a crash is news. */
static bool judge_order(struct comparison *comparison, tracemill_error *error) {
    struct runs *runs = &comparison->runs;
    static const char *const crashes[] = {"signal", "fault", NULL};
    struct span before = span_of(runs->sides[BEFORE].items[0].ending);
    struct span after = span_of(runs->sides[AFTER].items[0].ending);
    comparison->endings_differ = !span_equal(before, after) &&
                                 ((before.size && after.size) || span_starts_any(before, crashes) ||
                                  span_starts_any(after, crashes));
    return sequences_compare(
        (struct sequence *[]){&runs->sequences[BEFORE], &runs->sequences[AFTER]},
        comparison->criteria.ignore_values, &comparison->divergence, error);
}

bool comparison_judge(struct comparison *comparison, struct warnings *warnings,
                      tracemill_error *error) {
    struct contents before = contents_of(&comparison->runs.sides[BEFORE]);
    struct contents after = contents_of(&comparison->runs.sides[AFTER]);
    if (!choose_kind(comparison, before, after, error))
        return false;
    call_table_end_reading(&comparison->runs.table);
    comparison->are_whole = true;
    for (size_t side = 0; side < SIDES; side++) {
        VECTOR_EACH (run, &comparison->runs.sides[side]) {
            /* Its steps or calls are not what is compared. */
            if (comparison->of_samples && run->part.measure != MEASURE_SAMPLES)
                part_weigh_samples(&comparison->runs.table, &run->part);
            comparison->are_whole &= run_is_whole(run);
            comparison->has_cut_run |= run->was_cut;
        }
    }
    bool has_shares = comparison->of_samples || (before.has_call_time && after.has_call_time);
    if ((comparison->criteria.slower >= 0 && !check_times(comparison, warnings, error)) ||
        (has_shares && !shares_compare(&comparison->shares, &comparison->runs, error)) ||
        (!comparison->of_samples && !judge_order(comparison, error)))
        return false;
    judge_changes(comparison);
    comparison->different = comparison->changed || comparison->slower ||
                            comparison->is_slower_in_all || comparison->divergence.found ||
                            comparison->endings_differ;
    return true;
}

void comparison_free(struct comparison *comparison) {
    shares_free(&comparison->shares);
    divergence_free(&comparison->divergence);
    runs_free(&comparison->runs);
}
