/* Puts a campaign's fault into a program that `record` runs under GDB. */
#pragma once

#include "inject/gdb/debuggee.h"
#include "inject/search.h"

struct recorded_replay {
    struct fault_replay replay;
    const struct inject_plan *plan;
    struct search_terms terms;
    bool is_golden; /* it goes to the fault's moment, and changes nothing */

    struct gdb_debuggee debuggee;
    struct search search;
    bool is_due;
};

void recorded_replay_init(struct recorded_replay *self, const struct inject_plan *plan,
                          const struct search_terms *terms, bool is_golden);
void recorded_replay_free(struct recorded_replay *self);
