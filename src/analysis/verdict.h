/* Whether two sides differ, by the user's criteria. docs/analyzing.md has the rules. */
#pragma once

#include "analysis/shares.h"

struct criteria {
    double threshold, slower; /* in percent, or below 0 if not given */
    bool ignore_values;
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
    struct share_comparison shares;
    struct divergence divergence;
    bool endings_differ, is_slower_in_all;
    size_t changed, slower; /* functions that fail by their share, and by their time */
    bool different;
};

bool comparison_judge(struct comparison *comparison, struct warnings *warnings,
                      tracemill_error *error);

/* Whether changes of time are what matters, and not only those of share. */
static inline bool comparison_is_by_time(const struct comparison *comparison) {
    return comparison->criteria.slower >= 0 ||
           (comparison->are_whole && comparison->shares.has_time);
}

void comparison_free(struct comparison *comparison);
