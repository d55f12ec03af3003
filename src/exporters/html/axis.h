/* What the page's timeline measures, and where each input starts on it. */
#pragma once

#include "analysis/call_table.h"
#include "analysis/summary.h"

/* By order, each round of the threads is one step. Folded stacks and snapshots have no axis. */
enum axis_kind { AXIS_NONE, AXIS_ORDER, AXIS_TIME };

/* A zeroed axis is none. */
struct axis {
    enum axis_kind kind;
    uint64_t end, period;
    struct memo first_events; /* of each input, as a filter's "+" counts from them; plus 1 */
    struct memo origins;      /* for each input; all are 0 unless a clock starts late */
    uint64_t lead;            /* where on the axis those are */
    bool is_relative, has_several_origins;

    /* While slices are placed in turn. */
    uint64_t round;
    struct pool last_rounds;
};

/* Where a slice is: its units are `step` apart. */
struct placing {
    uint64_t start, step;
};

/* For each batch, before the axis is found. */
void axis_add(struct axis *axis, const struct batch *batch);

bool axis_find(struct axis *axis, struct call_table *table, const struct summary *summary,
               tracemill_error *error);

/* Call this before each replay, and then the next for each slice of the table's measure. */
void axis_rewind(struct axis *axis);
struct placing axis_place(struct axis *axis, const struct call_table *table,
                          const struct slice *slice);

/* A time before its input's start is at 0. */
uint64_t axis_time(struct axis *axis, uint32_t input, uint64_t time_ns);

void json_axis(struct json *json, struct axis *axis, const struct table_part *part);
void axis_free(struct axis *axis);
