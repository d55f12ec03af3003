/* One run of a program, read for a comparison. */
#pragma once

#include "analysis/functions.h"
#include "analysis/sequence.h"
#include "analysis/summary.h"

struct run {
    struct summary summary;
    struct profile profile;
    struct sequence sequence;
    struct function_table table;
    const char *ending; /* NULL if its trace does not say */
    bool was_cut;       /* the recorder stopped while the program went on */
    double coverage;    /* the part of its samples that were not lost */
    struct buffer scratch;
};

typedef VECTOR(struct run *) run_list;

/* Adds an empty run. NULL if there is no memory. */
struct run *runs_add(run_list *runs, const char *value);

void run_take(struct run *run, const struct batch *batch);

/* `dropped` counts the samples that a filter took out for their stacks. */
bool run_finish(struct run *run, uint64_t dropped, struct warnings *warnings,
                tracemill_error *error);

/* Whether it is known to cover all that the program did. */
bool run_is_whole(const struct run *run);

/* Whether its amounts are nanoseconds. */
bool run_has_time(const struct run *run);

/* What a weight amounts to in time, or else in its own unit, with lost samples made up for. */
double run_amount(const struct run *run, uint64_t weight);

void runs_free(run_list *runs);
