/* A call table's weight, split by one thing at a time. */
#pragma once

#include "analysis/call_table.h"

enum breakdown_kind {
    SPLIT_THREADS,
    SPLIT_PROCESSES,
    SPLIT_MODULES,
    SPLIT_LINES,
    SPLIT_STACKS,
    SPLIT_THREAD_NAMES,
    BREAKDOWNS
};

struct share {
    /* By thread or process: that, or for a name the first thread that has it. It may be NULL. */
    const struct thread *thread;
    uint32_t stack; /* by the others: one of the breakdown's own. A module or a line is one frame */

    /* By name. */
    uint32_t threads;
    const char *name; /* without the numbers that a pool's threads have */
    bool names_differ;
};

/* A zeroed breakdown is empty. Modules and lines are those of the innermost frame. */
struct breakdown {
    struct stack_table places; /* with no addresses, so that two on one line are one place */
    VECTOR(struct share) shares;
    VECTOR(uint64_t) weights;
    id_list ranked; /* places in those, heaviest first */
};

/* The table must keep lines and threads, and outlive the breakdown. */
void breakdown_build(struct breakdown *breakdown, const struct call_table *table,
                     enum breakdown_kind kind);
void breakdown_free(struct breakdown *breakdown);
