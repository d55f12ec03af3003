#include "record/gdb/frames.h"

#include <inttypes.h>

enum { LONGEST_CHAIN = 64, LARGEST_SIGNAL_FRAME = 16 * KIB, RETURNS_TO_TASK_STACK = 4 };

static bool address_after(struct span text, const char *label, uint64_t *address) {
    return span_split(text, label, NULL, &text) && span_take_address(&text, address);
}

bool find_return(struct target *target, uint64_t thread, struct return_point *point) {
    struct span text = target_console(target, thread, "info frame");
    bool is_inlined = span_contains(text, " inlined into frame ");
    unsigned level = 0;
    while (span_contains(text, " inlined into frame ") && level < LONGEST_CHAIN)
        text = target_console(target, thread, "info frame level %u", ++level);
    uint64_t own_frame = 0;
    *point = (struct return_point){0};
    if (!address_after(text, "frame at ", &own_frame))
        return false;
    if (!address_after(text, "Previous frame's sp is ", &point->sp))
        point->sp = own_frame;
    bool has_caller = address_after(text, "called by frame at ", &point->callers_top);
    if (!span_split(text, " saved ", NULL, &text) || !address_after(text, " = ", &point->address))
        return false;

    /* GDB makes up frames for functions that left by a tail call. Nothing returns to those. */
    bool may_be_made_up = has_caller && point->callers_top == own_frame;
    while (may_be_made_up && level < LONGEST_CHAIN) {
        text = target_console(target, thread, "info frame level %u", ++level);
        may_be_made_up = span_contains(text, " tail call frame");
        address_after(text, " = ", &point->address);
        if (may_be_made_up) /* a newer GDB has the true one only here */
            address_after(text, "Previous frame's sp is ", &point->sp);
    }
    if (is_exception_return(point->address))
        point->callers_top = 0;
    return !is_inlined;
}

/* The level of the first frame that a signal or an interrupt came into, or else 0. */
static size_t find_interruption(const struct mi_value *frames, size_t *depth, uint64_t *address) {
    size_t level = 0;
    for (const struct mi_value *frame = NULL; (frame = mi_next(frames, frame));) {
        ++*depth;
        if (!level && span_is(mi_text(frame, "func"), SIGNAL_FRAME)) {
            level = *depth;
            span_to_address(mi_text(frame, "addr"), address);
        }
    }
    return level;
}

uint64_t find_stack_top(struct target *target, uint64_t thread, uint64_t sp) {
    size_t depth = 0;
    uint64_t address = 0;
    gdb_send(&target->gdb, "-stack-list-frames --thread %" PRIu64 " 0 %d", thread, DEEPEST_STACK);
    size_t level = find_interruption(mi_find(target_answer(target, target->gdb.sent), "stack"),
                                     &depth, &address);
    uint64_t top = sp;
    uint64_t interrupted = 0;
    if (level && target_register(target, thread, level - 1, "sp", &top)) {
        bool is_same_stack = is_exception_return(address)
                                 ? !(address & RETURNS_TO_TASK_STACK)
                                 : target_register(target, thread, level, "sp", &interrupted) &&
                                       interrupted - top < LARGEST_SIGNAL_FRAME;
        if (!is_same_stack)
            return MAX(top, sp);
    }
    if (depth)
        target_register(target, thread, depth - 1, "sp", &top);
    return MAX(top, sp);
}

/* Start-up code clears the return address, and a Cortex-M comes out of reset with all ones. */
static bool ends_stack(const struct frame *callee, const struct frame *caller) {
    return caller->flags & FRAME_HAS_ADDRESS && !(callee->flags & FRAME_INLINED) &&
           (!caller->address || (caller->address | 1) == UINT32_MAX) &&
           !span_is(pool_span(callee->function), SIGNAL_FRAME);
}

const struct stack *without_false_root(struct tables *tables, const struct stack *stack) {
    const struct stack *root = stack;
    while (root && root->caller && !ends_stack(root->frame, root->caller->frame))
        root = root->caller;
    if (!root || !root->caller)
        return stack;
    VECTOR(const struct frame *) kept = {0};
    for (; stack != root->caller; stack = stack->caller)
        VECTOR_PUSH(&kept, stack->frame);
    stack = tables_stack_of(tables, kept.items, kept.count);
    VECTOR_FREE(&kept);
    return stack;
}
