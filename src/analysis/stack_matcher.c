#include "analysis/stack_matcher.h"

void stack_matcher_open(struct stack_matcher *matcher, const char *const *texts, size_t count) {
    *matcher = (struct stack_matcher){0};
    if (VECTOR_RESERVE(&matcher->patterns, count))
        for (size_t i = 0; i < count; i++)
            function_pattern_open(&matcher->patterns.items[matcher->patterns.count++], texts[i]);
}

/* Each pattern is tried, so that it knows whether it has matched. */
static bool matches(struct stack_matcher *matcher, const struct frame *frame) {
    bool found = false;
    VECTOR_EACH (pattern, &matcher->patterns)
        found |= function_pattern_matches(pattern, matcher->tables, frame);
    return found;
}

/* The result is any pointer if there is a match. */
static const void *match_frame(void *context, const struct stack *stack, const void *caller) {
    return matches(context, stack->frame) ? stack : caller;
}

bool stack_matcher_finds(struct stack_matcher *matcher, const struct tables *tables,
                         const struct stack *stack) {
    matcher->tables = tables;
    if (!matcher->patterns.count)
        return false;
    return stack ? stack_map_apply(&matcher->results, tables, stack, match_frame, matcher) != NULL
                 : matches(matcher, &(struct frame){0});
}

void stack_matcher_free(struct stack_matcher *matcher) {
    VECTOR_EACH (pattern, &matcher->patterns)
        function_pattern_free(pattern);
    VECTOR_FREE(&matcher->patterns);
    stack_map_free(&matcher->results);
}
