/* Computes something for a stack from the same thing for its caller, once for each node. */
#pragma once

#include "model/cache.h"

/* Gives the result for `stack` from the one for its caller, which is NULL at the root. */
typedef const void *stack_step(void *context, const struct stack *stack, const void *caller);

struct stack_map {
    struct cache results;
    VECTOR(const struct stack *) path;
};

/* Not recursive: the stack of a runaway recursion is deeper than ours may be. */
const void *stack_map_apply(struct stack_map *map, const struct tables *tables,
                            const struct stack *stack, stack_step *step, void *context);

void stack_map_free(struct stack_map *map);
