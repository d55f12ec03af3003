#include "analysis/verdict.h"

#include <math.h>

/* Noise alone puts this many pairs all over a limit less than once in 32, however great it is. */
enum { FEWEST_UNANIMOUS_PAIRS = 5 };

const char *const verdict_names[VERDICTS] = {"pass", "undecided", "fail"};

/* Of the runs that are not blank. */
struct contents {
    bool has_samples, has_sequence, has_call_time; /* in every run */
    bool has_time, lacks_time;                     /* in some */
    bool is_blank;                                 /* there are none */
};

static struct contents contents_of(const run_list *runs) {
    struct contents contents = {true, true, true, .is_blank = true};
    VECTOR_EACH (run, runs) {
        contents.has_sequence &= run->ordered_events > 0;
        contents.has_call_time &= run->part.measure == MEASURE_CALL_TIME;
        if (run_is_blank(run))
            continue;
        contents.is_blank = false;
        contents.has_samples &= run->part.has[MEASURE_SAMPLES] || run->part.omits_off_cpu;
        contents.has_time |= run_has_time(run);
        contents.lacks_time |= !run_has_time(run);
    }
    return contents;
}

const struct run *comparison_typical_run(const struct comparison *comparison, enum side side) {
    const run_list *runs = &comparison->runs.sides[side];
    VECTOR_EACH (run, runs) {
        if (!run_is_blank(run))
            return run;
    }
    return runs->items;
}

static bool fail_for_no_samples(const struct comparison *comparison, enum side side,
                                tracemill_error *error) {
    return fail(error, TRACEMILL_FOREIGN, "%s has no samples, so it cannot be compared with %s",
                comparison->names[side], comparison->names[!side]);
}

/* A stepping log may end in a backtrace, which does not make it a profile. */
static bool choose_kind(struct comparison *comparison, struct contents before,
                        struct contents after, tracemill_error *error) {
    bool of_sequences = (before.has_sequence || after.has_sequence) &&
                        (before.has_sequence || before.is_blank || !before.has_samples) &&
                        (after.has_sequence || after.is_blank || !after.has_samples);
    comparison->of_samples = !of_sequences && before.has_samples && after.has_samples;
    return comparison->of_samples || of_sequences ||
           fail_for_no_samples(comparison, before.has_samples, error);
}

static bool check_times(const struct comparison *comparison, struct contents before,
                        struct contents after, struct warnings *warnings, tracemill_error *error) {
    bool lacks_time = before.lacks_time || after.lacks_time;
    if (!(comparison->of_samples || (before.has_call_time && after.has_call_time)) ||
        (lacks_time && (before.has_time || after.has_time)))
        return fail(error, TRACEMILL_USAGE,
                    "%s does not say how long things took, so times cannot be compared",
                    comparison->names[!before.lacks_time && !before.is_blank]);
    if (lacks_time)
        warn(warnings,
             "the traces have no times, so their %s are compared; that holds only if they were "
             "taken at one rate",
             part_unit(&comparison_typical_run(comparison, BEFORE)->part));
    if (comparison->has_cut_run && !comparison->endings.found)
        warn(
            warnings,
            "a recording stopped before its program did, so its time is not that of the same work");
    return true;
}

bool comparison_wants_elapsed(const struct comparison *comparison) {
    const char *value = comparison->runs.table.asked_value;
    return comparison->criteria.slower >= 0 && !comparison->criteria.is_of_a_part &&
           (!value || !strcmp(value, "time") || !strcmp(value, "samples"));
}

static void survey_runs(struct comparison *comparison) {
    comparison->are_whole = true;
    comparison->judges_elapsed = comparison->of_samples && comparison_wants_elapsed(comparison);
    for (size_t side = 0; side < SIDES; side++) {
        VECTOR_EACH (run, &comparison->runs.sides[side]) {
            /* Its steps or calls are not what is compared. */
            if (comparison->of_samples && run->part.measure != MEASURE_SAMPLES)
                part_weigh_samples(&comparison->runs.table, &run->part);
            comparison->are_whole &= run_is_whole(run);
            comparison->has_cut_run |= run->was_cut;
            comparison->judges_elapsed &= run_is_whole(run) && run->extent.period_ns;
        }
    }
    comparison->endings =
        endings_compare(&comparison->runs, !comparison->of_samples            ? SIGNAL_IS_NEWS
                                           : comparison->criteria.slower >= 0 ? CUT_IS_NEWS
                                                                              : CRASH_IS_NEWS);
}

/* Single runs of calls are measured, not sampled, so there the user's limit alone decides. */
static bool is_beyond_noise(const struct comparison *comparison, bool is_real) {
    return is_real ||
           (!comparison->of_samples &&
            comparison->runs.sides[BEFORE].count + comparison->runs.sides[AFTER].count == SIDES);
}

/* A growth that one slow run made has little in the estimate, so it is taken to be the limit's. */
static size_t growth_runs_needed(const struct comparison *comparison, const struct change *change,
                                 const struct change *whole, double limit) {
    const struct design *design = &comparison->shares.design;
    struct estimate estimate = growth_estimate(&change->growth, &whole->growth, design);
    estimate.difference = fmax(estimate.difference, growth_from_percent(limit, design));
    return estimate_runs_needed(estimate, MAX(design->runs[BEFORE], design->runs[AFTER]),
                                change->growth_chance);
}

/* The comparison is decided as soon as one change is. A limit of 0 asks only for what is real. */
static enum verdict leave_undecided(struct comparison *comparison, double limit, size_t runs) {
    if (limit <= 0)
        return VERDICT_PASS;
    comparison->runs_to_decide =
        comparison->runs_to_decide ? MIN(comparison->runs_to_decide, runs) : runs;
    return VERDICT_UNDECIDED;
}

/* In runs to the end, a share also grows when something else gets cheaper. */
static enum verdict judge_share(struct comparison *comparison, const struct change *change) {
    const struct share_comparison *shares = &comparison->shares;
    double limit = comparison->criteria.threshold;
    if (limit < 0)
        return comparison->criteria.slower < 0 && comparison->of_samples && change->is_real
                   ? VERDICT_FAIL
                   : VERDICT_PASS;
    bool has_times = comparison->are_whole && shares->has_time;
    if (!is_over_limit(change->points, limit) ||
        (has_times && !is_over_limit(change->growth.percent, limit)))
        return VERDICT_PASS;
    if (!is_beyond_noise(comparison, change->is_real))
        return leave_undecided(comparison, limit, share_runs_needed(shares, change));
    if (has_times && !is_beyond_noise(comparison, change->growth_is_real))
        return leave_undecided(comparison, limit,
                               growth_runs_needed(comparison, change, &shares->whole, limit));
    return VERDICT_FAIL;
}

/* A t-test takes one pair that is far over the limit for noise, and so for doubt of the others. */
static bool pairs_are_unanimous(const struct comparison *comparison, const struct change *change,
                                const struct change *whole) {
    const struct design *design = &comparison->shares.design;
    struct estimate estimate = growth_estimate(&change->growth, &whole->growth, design);
    estimate.freedom = 0;
    return design->is_paired && design->runs[BEFORE] >= FEWEST_UNANIMOUS_PAIRS &&
           is_over_limit(change->growth.least_percent, comparison->criteria.slower) &&
           comparison->criteria.slower > 0 && estimate_chance(estimate) < change->growth_chance;
}

static enum verdict judge_time(struct comparison *comparison, struct change *change,
                               const struct change *whole) {
    double limit = comparison->criteria.slower;
    if (limit < 0 || !is_over_limit(change->growth.percent, limit))
        return VERDICT_PASS;
    change->growth_is_real |= pairs_are_unanimous(comparison, change, whole);
    return is_beyond_noise(comparison, change->growth_is_real)
               ? VERDICT_FAIL
               : leave_undecided(comparison, limit,
                                 growth_runs_needed(comparison, change, whole, limit));
}

/* Which waits for a processor held the run up is not known, so any of them may have. */
static enum verdict judge_elapsed(struct comparison *comparison) {
    struct change *elapsed = &comparison->shares.elapsed;
    if (!is_over_limit(elapsed->growth.percent, comparison->criteria.slower))
        return VERDICT_PASS;
    enum verdict without_queue = judge_time(comparison, &comparison->shares.unqueued, elapsed);
    comparison->queue_explains_elapsed =
        !is_over_limit(comparison->shares.unqueued.growth.percent, comparison->criteria.slower);
    return without_queue == VERDICT_FAIL ? judge_time(comparison, elapsed, elapsed) : without_queue;
}

static enum verdict worse(enum verdict a, enum verdict b) {
    return MAX(a, b);
}

static enum verdict judge_changes(struct comparison *comparison) {
    struct share_comparison *shares = &comparison->shares;
    comparison->of_whole = judge_time(comparison, &shares->whole, &shares->whole);
    if (comparison->judges_elapsed)
        comparison->of_elapsed = judge_elapsed(comparison);
    enum verdict verdict = worse(comparison->of_whole, comparison->of_elapsed);
    VECTOR_EACH (each, &shares->ranked) {
        struct share_change *change = (struct share_change *)*each;
        change->by_time = worse(judge_time(comparison, &change->self, &shares->whole),
                                judge_time(comparison, &change->total, &shares->whole));
        change->by_share =
            worse(judge_share(comparison, &change->self), judge_share(comparison, &change->total));
        comparison->by_share[change->by_share]++;
        comparison->by_time[change->by_time]++;
        verdict = worse(verdict, share_change_verdict(change));
    }
    return verdict;
}

bool comparison_judge(struct comparison *comparison, struct warnings *warnings,
                      tracemill_error *error) {
    struct runs *runs = &comparison->runs;
    struct contents before = contents_of(&runs->sides[BEFORE]);
    struct contents after = contents_of(&runs->sides[AFTER]);
    if (!choose_kind(comparison, before, after, error))
        return false;
    call_table_end_reading(&runs->table);
    survey_runs(comparison);
    bool is_other_work = comparison->of_samples && comparison->endings.found;
    if (comparison->of_samples && (before.is_blank || after.is_blank) && !is_other_work &&
        !comparison->judges_elapsed)
        return fail_for_no_samples(comparison, !before.is_blank, error);
    bool has_shares = comparison->of_samples || (before.has_call_time && after.has_call_time);
    if ((comparison->criteria.slower >= 0 &&
         !check_times(comparison, before, after, warnings, error)) ||
        (has_shares && !shares_compare(&comparison->shares, runs, error)) ||
        (!comparison->of_samples &&
         !sequences_compare(
             (struct sequence *[]){&runs->sequences[BEFORE], &runs->sequences[AFTER]},
             comparison->criteria.ignore_values, &comparison->divergence, error)))
        return false;
    if (comparison_judges_figures(comparison))
        comparison->verdict = judge_changes(comparison);
    if (comparison->divergence.found || comparison->endings.found)
        comparison->verdict = VERDICT_FAIL;
    return memory_check(error);
}

void comparison_free(struct comparison *comparison) {
    shares_free(&comparison->shares);
    divergence_free(&comparison->divergence);
    runs_free(&comparison->runs);
}
