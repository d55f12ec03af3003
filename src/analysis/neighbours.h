/* Who calls a function, and what it calls, summed over all its stacks. */
#pragma once

#include "analysis/call_tree.h"

enum direction { CALLERS, CALLEES, DIRECTIONS };

/* Zeroed, they are empty. */
struct neighbours {
    id_list matched;      /* the functions that fit the pattern */
    uint64_t self, total; /* of those together */

    /* For each function. A stack counts once, however often it has the call. */
    uint64_t *totals[DIRECTIONS];
    id_list ranked[DIRECTIONS]; /* heaviest first */
};

void neighbours_find(struct neighbours *neighbours, const struct call_tree *tree,
                     const char *pattern);
void neighbours_free(struct neighbours *neighbours);
