/* How each function's share and time changed between two sides, and whether chance explains it. */
#pragma once

#include "analysis/shared_tree.h"

/* The chance that two runs of one program are said to differ anywhere at all. */
#define FALSE_ALARM_RATE 0.01

/* Each is worse than the one before. */
enum verdict { VERDICT_PASS, VERDICT_UNDECIDED, VERDICT_FAIL, VERDICTS };

/* A function's self, its total, the whole, or the time that elapsed. */
struct change {
    uint64_t weights[SIDES]; /* over all runs */
    struct series shares[SIDES];
    struct growth growth; /* of its amount in a run: see run_amount() */
    double points;        /* how its share changed */
    double growth_chance; /* below which its growth is real */
    bool is_real, growth_is_real;
};

struct share_change {
    const struct function *function;
    struct change self, total;
    enum verdict by_share, by_time; /* for the verdict to set */
};

static inline enum verdict share_change_verdict(const struct share_change *change) {
    return MAX(change->by_share, change->by_time);
}

/* A zeroed comparison is empty. */
struct share_comparison {
    struct call_tree tree;
    struct share_change *changes; /* for each of its functions */
    struct change whole, elapsed;
    struct change unqueued; /* elapsed time, less all threads' waits for a processor */
    struct design design;
    double samples[SIDES]; /* effective ones */
    double share_chance;   /* below which a change of share is real */
    bool of_samples;
    bool has_time;         /* amounts are nanoseconds */
    struct ranking ranked; /* those with weight: real changes first, then by size */
};

/* Each side has a run or more. Single runs of calls have no known noise, so nothing is "real". */
bool shares_compare(struct share_comparison *comparison, struct runs *runs, tracemill_error *error);

/* About how many runs a side would show that a change of share is real, if it stays as it is. */
size_t share_runs_needed(const struct share_comparison *comparison, const struct change *change);

/* Orders changes that are equal otherwise. */
int share_change_compare_names(const struct share_change *a, const struct share_change *b);

void shares_free(struct share_comparison *comparison);
