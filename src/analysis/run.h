/* The runs of a comparison. All are in one call table, of which each is a part. */
#pragma once

#include "analysis/coverage.h"
#include "analysis/growth.h"
#include "analysis/summary.h"

struct run {
    const char *name; /* within its folder */
    struct table_part part;
    struct counts counts;
    struct extent extent;
    size_t inputs, threads;
    uint64_t ordered_events; /* entries, exits and steps */
    uint64_t samples_taken;  /* with those that a filter dropped for their stacks */
    double queued_ns;        /* of all threads, in which they waited for a processor */
    const char *ending;      /* one of the runs' `texts`, or NULL if its trace does not say */
    bool was_cut;            /* the recorder stopped while the program went on */
    bool has_thread_gaps;
    double loss_factor; /* see coverage_factor() */
};

typedef VECTOR(struct run) run_list;

struct runs {
    struct call_table table;
    run_list sides[SIDES];
    struct counts counts[SIDES];      /* of all runs together */
    struct sequence sequences[SIDES]; /* of each side's first run */
    struct pool texts;

    /* Of the run being read. */
    struct coverage coverage;
    double queued_ns;
    struct summary summary;
};

/* The value and the rules may be NULL. Open runs must not move. */
void runs_open(struct runs *runs, const char *value, const struct idle_rules *rules);

/* All runs of the first side come first, in order of name. */
void runs_take(struct runs *runs, enum side side, const struct batch *batch);

/* `samples_seen` counts those that a filter then dropped for their stacks too, or is 0. */
bool runs_end_run(struct runs *runs, enum side side, const char *name, uint64_t samples_seen,
                  struct warnings *warnings, tracemill_error *error);

/* For a run whose samples a filter has thinned, `coverage` may be of them all. */
void run_set_coverage(struct run *run, const struct call_table *table,
                      const struct coverage *coverage);

/* Runs are paired if both sides have several, of the same names but for their extensions. */
struct design runs_design(const struct runs *runs);

/* The time that it waited for a processor, if that is left out of its weights. */
static inline double run_queued_ns(const struct run *run) {
    return run->queued_ns * run->loss_factor;
}

/* The same for a side's mean run. */
double runs_queued_ns(const struct runs *runs, enum side side);

void runs_free(struct runs *runs);

/* Whether it is known to cover all that the program did. */
bool run_is_whole(const struct run *run);

/* Whether it has nothing to weigh, since a filter dropped all or it ended before any sample. */
bool run_is_blank(const struct run *run);

/* Whether its amounts are nanoseconds. */
bool run_has_time(const struct run *run);

/* What a weight amounts to in time, or else in its own unit, with lost samples made up for. */
double run_amount(const struct run *run, uint64_t weight);

static inline uint64_t run_elapsed_ns(const struct run *run) {
    return run->extent.time.to - run->extent.time.from;
}
