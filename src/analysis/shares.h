/* How each function's share and time changed between two sides, and whether chance explains it. */
#pragma once

#include "analysis/chance.h"
#include "analysis/shared_tree.h"

/* A function's self, its total, or the whole. */
struct change {
    uint64_t weights[SIDES]; /* over all runs */
    struct series shares[SIDES], amounts[SIDES];
    double points;       /* how its share changed */
    double means[SIDES]; /* its amount in a run: see run_amount() */
    double growth;       /* of that, in percent of the whole before */
    bool is_real, growth_is_real;
};

struct share_change {
    const struct function *function;
    struct change self, total;
    bool fails; /* for the verdict to set */
};

/* A zeroed comparison is empty. */
struct share_comparison {
    struct call_tree tree;
    struct share_change *changes; /* for each of its functions */
    struct change whole;
    bool has_time;         /* amounts are nanoseconds */
    struct ranking ranked; /* those with weight: real changes first, then by size */
};

/* Each side has a run or more. Single runs of calls have no known noise, so nothing is "real". */
bool shares_compare(struct share_comparison *comparison, struct runs *runs, tracemill_error *error);

/* Orders changes that are equal otherwise. */
int share_change_compare_names(const struct share_change *a, const struct share_change *b);

void shares_free(struct share_comparison *comparison);
