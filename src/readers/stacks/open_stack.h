/* The stack that is being read: its frames, which may come out of order, and what they lack. */
#pragma once

#include "model/source.h"

struct numbered_frame {
    uint64_t level, line;
    const struct frame *frame;
    const struct frame *inlined; /* into it, or NULL */
    bool is_bare; /* it was cut short, if this stack's dialect says more of a frame */
};

/* A zeroed stack is empty. */
struct open_stack {
    VECTOR(struct numbered_frame) frames;
    uint64_t highest_level;
    size_t indent; /* of the first frame */
    bool is_shuffled, has_bare_frames;
    bool has_full_frames; /* ones that show that a bare frame is not whole here */
    bool has_arguments;
    bool has_dialect; /* a frame has shown which */
    bool is_double_spaced;
    bool is_all_zeros; /* each frame has the number 0 */
    bool is_partial;   /* the text has said so since the latest frame */
    bool lacks_start;  /* or frames between those that it has */
    bool is_shown; /* its first frame was printed by itself, so `up` may have printed the others */
    bool may_start_late; /* a crash handler has removed its own frames */
};

/* Whether a frame belongs here, and does not start another stack. */
static inline bool open_stack_takes(const struct open_stack *stack, uint64_t level, size_t indent) {
    bool has_holes = stack->frames.count <= stack->highest_level;
    if (stack->is_shown && stack->frames.count)
        return level == stack->highest_level + 1;
    /* A frame filter indents the frames that it elides, and puts them after their caller. */
    return !stack->frames.count || level > stack->highest_level ||
           (has_holes && indent > stack->indent && level < stack->highest_level);
}

static inline uint64_t open_stack_next_level(const struct open_stack *stack) {
    return stack->frames.count ? saturating_add(stack->highest_level, 1) : 0;
}

/* False if the stack is too deep. */
static inline bool open_stack_add(struct open_stack *stack, struct reader *reader,
                                  struct numbered_frame frame, size_t indent) {
    if (stack->frames.count == MAX_STACK_DEPTH)
        return reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
    if (!stack->frames.count)
        stack->indent = indent;
    stack->is_shuffled |= frame.level < stack->highest_level;
    stack->lacks_start |= stack->is_partial && frame.level > open_stack_next_level(stack);
    stack->has_bare_frames |= frame.is_bare;
    stack->highest_level = MAX(stack->highest_level, frame.level);
    stack->is_partial = false;
    VECTOR_PUSH(&stack->frames, frame);
    return true;
}

/* Puts the frames in order, and reports those that are absent from between them, or cut. */
void open_stack_check(struct open_stack *stack, struct reader *reader, bool may_skip);

const struct stack *open_stack_intern(const struct open_stack *stack, struct tables *tables);

void open_stack_clear(struct open_stack *stack);

/* Reports a frame whose line ends too early. */
void report_cut_frame(struct reader *reader, uint64_t level, uint64_t line);

/* Whether the text is the start of a path among its frames' modules, and the whole of none. */
bool open_stack_has_longer_module(const struct open_stack *stack, struct span start);
