/* Tells which stacks have a function that fits one of the user's patterns. */
#pragma once

#include "functions/pattern.h"
#include "model/stack_map.h"

typedef VECTOR(const char *) word_list;

/* A zeroed matcher finds nothing. */
struct stack_matcher {
    VECTOR(struct function_pattern) patterns;
    struct stack_map results;
    const struct tables *tables; /* of the stack being matched */
};

/* The texts must outlive the matcher. */
void stack_matcher_open(struct stack_matcher *matcher, const char *const *texts, size_t count);

/* An empty stack is the one function "[unknown]", as in a report. */
bool stack_matcher_finds(struct stack_matcher *matcher, const struct tables *tables,
                         const struct stack *stack);

void stack_matcher_free(struct stack_matcher *matcher);
