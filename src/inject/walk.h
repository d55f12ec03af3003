/* Steps through a run, and keeps the moment that it has come to. */
#pragma once

#include "inject/moment.h"

/* A zeroed walk needs only its first two members. */
struct walk {
    struct debuggee *debuggee;
    struct moment *moment;
    bool has_moment;
    unsigned passed_over; /* instructions, in the hope of one that is quicker to find again */
};

bool walk_step(struct walk *walk, uint64_t count);
bool walk_run_to(struct walk *walk, const struct place *place, uint64_t times);

/* If the instruction wrote a register, the moment stays its own until the step is counted. */
bool walk_step_for_results(struct walk *walk, struct candidates *written);
void walk_count_steps(struct walk *walk, uint64_t steps);

/* Makes sure that the moment is set. */
void walk_settle(struct walk *walk);
