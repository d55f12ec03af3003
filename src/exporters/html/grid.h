/*
 * What the page draws from: a weight for each row (a thread and a stack) in each bucket of time.
 * Light stacks and threads are lumped together, so that its size has a bound whatever the trace.
 */
#pragma once

#include "analysis/functions.h"

struct grid_row {
    struct grid_key {
        uint32_t thread; /* its place in `threads`, or their count for all the others */
        uint32_t node;   /* its place in `nodes` plus 1, or 0 for the root */
        uint32_t lumped; /* it stands for calls from that node that were too light to keep */
        uint32_t idle;
    } key;
};

struct grid {
    struct ranking nodes; /* parents first */
    struct memo node_places;
    VECTOR(const struct thread *) threads;
    bool has_other_threads;
    struct pool rows;
    struct memo row_of; /* for each row of the profile */

    bool has_clock;             /* if not, the axis is the order of samples */
    uint64_t start, end, width; /* of the axis, and of a bucket */
    uint64_t period_ns;         /* of samples, or 0 */
    size_t buckets;
    struct buffer cells; /* zlib of varints, row by row */
};

bool grid_build(struct grid *grid, struct function_table *table, tracemill_error *error);

/* A kept node's place plus 1; 0 for the root and for a node that was not kept. */
uint32_t grid_node_place(struct grid *grid, const struct tree_node *node);

void grid_free(struct grid *grid);
