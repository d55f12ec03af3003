/* How each function's share and time changed between two sides, and whether chance explains it. */
#pragma once

#include "analysis/chance.h"
#include "analysis/counterparts.h"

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
    struct counterpart key;
    struct change self, total;
    const char *module; /* where it was first met */
    bool fails;         /* for the verdict to set */
};

/* A zeroed comparison is empty. */
struct share_comparison {
    struct counterparts counterparts;
    struct pool changes;
    struct change whole;
    bool has_time;         /* amounts are nanoseconds */
    bool starts_at_main;   /* some runs lack its callers, so all are taken to */
    struct ranking ranked; /* real changes first, then by size */
};

/* Each side has a run or more. Single runs of calls have no known noise, so nothing is "real". */
bool shares_compare(struct share_comparison *comparison, const run_list sides[SIDES],
                    tracemill_error *error);

/* The change of a function of one of the runs. NULL if there is no memory. */
struct share_change *shares_change_of(struct share_comparison *comparison,
                                      const struct function *function);

/* Whether the comparison ignores the callers of this function. */
static inline bool shares_start_at(const struct share_comparison *comparison,
                                   const struct function *function) {
    return comparison->starts_at_main && !strcmp(function->name, "main");
}

void shares_free(struct share_comparison *comparison);
