/* What a run's samples cover: from when to when, and how many of each thread's were lost. */
#pragma once

#include "analysis/call_table.h"

/* From the start of the first sample, taken or lost, to the end of the last. */
struct extent {
    struct interval time;
    uint64_t period_ns; /* the longest */
};

/* Zeroed, it is empty. */
struct coverage {
    struct extent extent;
    double taken, lost;
    bool has_thread_gaps;
    struct pool threads;
    struct cache known;
};

void coverage_add(struct coverage *coverage, const struct batch *batch);

/*
 * How much more a part would weigh, as a factor, if no sample had been lost. A thread's lost
 * samples are taken to be like its others, and those of no known thread like all.
 */
double coverage_factor(const struct coverage *coverage, const struct call_table *table,
                       const struct table_part *part);

void coverage_free(struct coverage *coverage);
