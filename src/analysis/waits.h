/* What threads waited for, who held it, and what the holder did meanwhile. */
#pragma once

#include "analysis/call_tree.h"

/* Where in the program a stack is: functions of the call tree, or 0. */
struct place {
    uint32_t function;
    uint32_t caller; /* only if the function's name says no more than that it waits */
};

/* The rows that wait for one object; or, if that is no lock, for one object in one place. */
struct wait_group {
    tracemill_wait_kind kind;
    const char *object;
    bool is_idle;
    uint64_t weight;
    size_t threads;
    uint32_t row; /* its heaviest; in a deadlock, the one that is part of that */

    /* The thread that held it for longest, or in the deadlock. UNKNOWN if no sample names one. */
    uint64_t holder;
    size_t holders;      /* how many did, in turn */
    uint32_t holder_row; /* what they did most meanwhile, or 0 if the table lacks their samples */
    double holder_part;  /* of the time that they were seen, the part that they did that */
    bool is_deadlock;
};

/* What is known of one row's wait. Rows are those of the call table. */
struct row_wait {
    uint32_t group;      /* from 1, or 0 if it has no wait */
    uint32_t holder_row; /* where its holder mostly was, or the next in its deadlock; or 0 */
    bool is_deadlock;
};

/* Zeroed, they are none. */
struct waits {
    const struct call_tree *tree;
    VECTOR(struct wait_group) groups;
    id_list ranked; /* places in that: deadlocks first, idle ones last, and else by weight */
    struct memo of_rows, place_of_node;
    uint64_t busy_weight;                   /* of all rows that are not idle */
    uint64_t running_weight, queued_weight; /* the second is a part of the first */
};

/* Of the last part of a table that keeps threads and states. False if there is no memory. */
bool waits_build(struct waits *waits, const struct call_tree *tree);

static inline const struct wait_group *wait_ranked(const struct waits *waits, size_t rank) {
    return &waits->groups.items[waits->ranked.items[rank]];
}

struct row_wait waits_of_row(const struct waits *waits, uint32_t row);

/* The group that a row waits in, or NULL. For a holder's row, that is the next link of a chain. */
const struct wait_group *waits_group_of(const struct waits *waits, uint32_t row);

/* A row's innermost function that is the program's own, past any that only wrap a wait. */
struct place waits_place(struct waits *waits, uint32_t row);

void waits_free(struct waits *waits);
