#include "tmill/history.h"

struct neighbours {
    const struct stack *newer, *older;
};

const struct frame **history_usual_caller(struct history *history, const struct frame *callee) {
    return callee->function
               ? MEMO(&history->caller_by_function, const struct frame *, callee->function)
               : MEMO(&history->caller_by_frame, const struct frame *, callee);
}

static const struct stack **latest_of(struct history *history, const struct frame *frame) {
    return MEMO(&history->latest, const struct stack *, frame);
}

static struct neighbours *neighbours_of(struct history *history, const struct stack *stack) {
    return MEMO(&history->neighbours, struct neighbours, stack);
}

size_t history_rank(struct history *history, const struct stack *stack) {
    for (size_t rank = 1; rank <= LAST_RANK; rank++) {
        const struct neighbours *around = neighbours_of(history, stack);
        if (!around || !(stack = around->newer))
            return rank;
    }
    return 0;
}

/* A stack that is in a list has its neighbours already, so looking them up moves no memory. */
const struct stack *history_at(struct history *history, const struct frame *frame, size_t rank) {
    const struct stack **latest = latest_of(history, frame);
    const struct stack *stack = latest ? *latest : NULL;
    while (stack && --rank)
        stack = neighbours_of(history, stack)->older;
    return stack;
}

void history_use(struct history *history, const struct stack *stack) {
    const struct stack **latest = latest_of(history, stack->frame);
    if (!latest || *latest == stack)
        return;
    struct neighbours *around = neighbours_of(history, stack);
    if (!around)
        return;
    if (around->newer)
        neighbours_of(history, around->newer)->older = around->older;
    if (around->older)
        neighbours_of(history, around->older)->newer = around->newer;
    if (*latest)
        neighbours_of(history, *latest)->newer = stack;
    *around = (struct neighbours){.older = *latest};
    *latest = stack;
}

void history_restart(struct history *history) {
    memo_clear(&history->latest);
    memo_clear(&history->neighbours);
    memo_clear(&history->caller_by_function);
    memo_clear(&history->caller_by_frame);
}

void history_free(struct history *history) {
    memo_free(&history->latest);
    memo_free(&history->neighbours);
    memo_free(&history->caller_by_function);
    memo_free(&history->caller_by_frame);
}
