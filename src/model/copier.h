/* Copies interned things into other tables, for a consumer that keeps them past their batch. */
#pragma once

#include "model/batch.h"
#include "model/roster.h"
#include "model/stack_map.h"

/* A zeroed copier is ready. */
struct copier {
    struct tables tables;
    struct roster roster;
    bool names_only;  /* drop what only tells apart two places in one function */
    bool keeps_lines; /* even so */
    struct stack_map stacks;
    struct cache frames;
};

/* One pointer for each thread, however it is renamed. Its names are the latest so far. */
const struct thread *copy_thread(struct copier *copier, const struct batch *batch,
                                 const struct thread *thread);

const struct stack *copy_stack(struct copier *copier, const struct batch *batch,
                               const struct stack *stack);

void copier_free(struct copier *copier);
