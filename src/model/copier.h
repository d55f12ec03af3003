/* Copies interned things into other tables, for a consumer that keeps them past a restart. */
#pragma once

#include "model/stack_map.h"
#include "model/tables.h"

/* A zeroed copier is ready. It remembers what it has copied until copier_forget(). */
struct copier {
    struct tables tables;
    bool names_only; /* drop what only tells apart two places in one function */
    struct stack_map stacks;
};

const char *copy_string(struct copier *copier, const char *string);
const struct thread *copy_thread(struct copier *copier, const struct thread *thread);
const struct stack *copy_stack(struct copier *copier, const struct stack *stack);

/* Call it when the source's tables have restarted. */
static inline void copier_forget(struct copier *copier) {
    memo_clear(&copier->stacks.results);
}

void copier_free(struct copier *copier);
