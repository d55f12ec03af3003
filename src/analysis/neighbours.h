/* Who calls a function, and what it calls, summed over all its stacks. */
#pragma once

#include "analysis/functions.h"

enum direction { CALLERS, CALLEES, DIRECTIONS };

struct neighbour_total {
    const struct function *function;
    uint64_t total; /* a stack counts once, however often it has the call */
};

/* Zeroed, they are empty. */
struct neighbours {
    struct ranking matched; /* the functions that fit the pattern */
    uint64_t self, total;   /* of those together */
    struct pool totals[DIRECTIONS];
    struct ranking ranked[DIRECTIONS]; /* heaviest first */
};

void neighbours_find(struct neighbours *neighbours, struct function_table *table,
                     const char *pattern);
void neighbours_free(struct neighbours *neighbours);
