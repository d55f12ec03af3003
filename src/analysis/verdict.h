/* Whether two sides differ, by the user's criteria. docs/comparing.md has the rules. */
#pragma once

#include "analysis/endings.h"
#include "analysis/shares.h"

struct criteria {
    double threshold, slower; /* in percent, or below 0 if not given */
    bool ignore_values;
    bool is_of_a_part; /* a filter picked threads, functions or times */
};

/* It needs its criteria, and at least one run on each side. */
struct comparison {
    struct criteria criteria;
    struct runs runs;
    const char *names[SIDES];

    bool of_samples; /* if not, it is of calls or steps, and the order in each side's first run
                        counts */
    bool are_whole;  /* all runs went to their end, so their times can be compared */
    bool has_cut_run;
    bool judges_elapsed;
    struct share_comparison shares;
    struct divergence divergence;
    struct ending_difference endings;

    enum verdict of_whole, of_elapsed;
    bool queue_explains_elapsed;
    size_t by_share[VERDICTS], by_time[VERDICTS]; /* how many functions have each verdict */
    enum verdict verdict;
    size_t runs_to_decide; /* a side, if it is undecided */
};

extern const char *const verdict_names[VERDICTS];

bool comparison_judge(struct comparison *comparison, struct warnings *warnings,
                      tracemill_error *error);

/* Whether elapsed time counts, if the runs are of samples and went to their end. */
bool comparison_wants_elapsed(const struct comparison *comparison);

/* Whether changes of time are what matters, and not only those of share. */
static inline bool comparison_is_by_time(const struct comparison *comparison) {
    return comparison->criteria.slower >= 0 ||
           (comparison->are_whole && comparison->shares.has_time);
}

/* Samples of runs that ended differently are not of the same work, so they are only shown. */
static inline bool comparison_judges_figures(const struct comparison *comparison) {
    return comparison->shares.changes && !(comparison->of_samples && comparison->endings.found);
}

/* Whether it fails by time. */
static inline bool comparison_is_slower(const struct comparison *comparison) {
    return MAX(comparison->of_whole, comparison->of_elapsed) == VERDICT_FAIL ||
           comparison->by_time[VERDICT_FAIL];
}

/* So that a change of exactly the limit counts, however it was rounded. */
static inline bool is_over_limit(double change, double limit) {
    return change > 0 && change >= limit - 1e-9;
}

/* A run that says what the weights are. */
const struct run *comparison_typical_run(const struct comparison *comparison, enum side side);

/* verdict_text.c: adds the reasons for the verdict and then the verdict, each as a line. */
void comparison_explain(struct buffer *out, const struct comparison *comparison);

void comparison_free(struct comparison *comparison);
