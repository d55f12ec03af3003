#include "analysis/matcher.h"

#include "analysis/names.h"
#include "model/label.h"

/* The result is any pointer if there is a match. */
static const void *match_frame(void *context, const struct stack *stack, const void *caller) {
    struct stack_matcher *matcher = context;
    const char *name = stack->frame->function;
    if (!name) {
        frame_label(stack->frame, &matcher->scratch);
        name = buffer_text(&matcher->scratch);
    }
    for (size_t i = 0; i < matcher->patterns->count; i++) {
        bool *has_matched = MEMO_AT(&matcher->has_matched, bool, i);
        if (has_matched && function_matches(matcher->patterns->items[i], name)) {
            *has_matched = true;
            caller = stack;
        }
    }
    return caller;
}

bool stack_matcher_finds(struct stack_matcher *matcher, const struct tables *tables,
                         const struct stack *stack) {
    return matcher->patterns && matcher->patterns->count &&
           stack_map_apply(&matcher->results, tables, stack, match_frame, matcher);
}

bool stack_matcher_has_used(const struct stack_matcher *matcher, size_t index) {
    return index < MEMO_COUNT(&matcher->has_matched, bool) && matcher->has_matched.values[index];
}

void stack_matcher_free(struct stack_matcher *matcher) {
    memo_free(&matcher->has_matched);
    stack_map_free(&matcher->results);
    buffer_free(&matcher->scratch);
}
