/*
 * When samples are due. Time is cut into periods, and each has one tick at a random moment in it,
 * so that ticks cannot fall in step with a timer of the program's. Times are on the trace's clock.
 */
#pragma once

#include "model/finding.h"

struct schedule {
    uint64_t period_ns, end_ns;
    uint64_t start_ns; /* of the period whose tick is next: the time that its samples get */
    uint64_t due_ns;   /* of that tick, or UNKNOWN after the last */
    uint64_t ticks;    /* that have passed, taken or not */
    unsigned short chance[3];
};

void schedule_start(struct schedule *schedule, uint64_t period_ns, uint64_t duration_ns);

/* Moves on past that many ticks. */
void schedule_advance(struct schedule *schedule, uint64_t ticks);

/* How many ticks are overdue by a whole period, and so no longer worth taking. */
uint64_t schedule_missed(const struct schedule *schedule, uint64_t now_ns);

/* For the samples of `threads` threads in the next `ticks` ticks. */
struct finding schedule_gap(const struct schedule *schedule, uint64_t ticks, uint64_t threads);
