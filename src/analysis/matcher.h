/* Tells which stacks have a function that fits one of the user's patterns. */
#pragma once

#include "model/stack_map.h"

typedef VECTOR(const char *) word_list;

/* A zeroed matcher needs only its patterns, which may be NULL. */
struct stack_matcher {
    const word_list *patterns;
    struct memo has_matched; /* for each of them */
    struct stack_map results;
    struct buffer scratch;
};

bool stack_matcher_finds(struct stack_matcher *matcher, const struct tables *tables,
                         const struct stack *stack);

/* Whether the pattern at that place has fitted any function so far. */
bool stack_matcher_has_used(const struct stack_matcher *matcher, size_t index);

void stack_matcher_free(struct stack_matcher *matcher);
