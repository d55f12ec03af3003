/* The runs of a comparison. All are in one call table, of which each is a part. */
#pragma once

#include "analysis/call_table.h"
#include "analysis/sequence.h"
#include "analysis/summary.h"

struct run {
    struct table_part part;
    struct counts counts;
    size_t inputs, threads;
    uint64_t ordered_events; /* entries, exits and steps */
    const char *ending;      /* NULL if its trace does not say */
    bool was_cut;            /* the recorder stopped while the program went on */
    double coverage;         /* the part of its samples that were not lost */
};

typedef VECTOR(struct run) run_list;

struct runs {
    struct call_table table;
    run_list sides[SIDES];
    struct counts counts[SIDES];      /* of all runs together */
    struct sequence sequences[SIDES]; /* of each side's first run */
    struct summary summary;           /* of the run being read */
    struct arena endings;
};

/* The value and the rules may be NULL. Open runs must not move. */
void runs_open(struct runs *runs, const char *value, const struct idle_rules *rules);

/* All runs of the first side come first. */
void runs_take(struct runs *runs, enum side side, const struct batch *batch);

/* Ends a run. `dropped` counts the samples that a filter took out for their stacks. */
bool runs_end_run(struct runs *runs, enum side side, uint64_t dropped, struct warnings *warnings,
                  tracemill_error *error);

void runs_free(struct runs *runs);

/* Whether it is known to cover all that the program did. */
bool run_is_whole(const struct run *run);

/* Whether its amounts are nanoseconds. */
bool run_has_time(const struct run *run);

/* What a weight amounts to in time, or else in its own unit, with lost samples made up for. */
double run_amount(const struct run *run, uint64_t weight);
