/*
 * What earlier stacks say of the next one. Writer and reader agree on it.
 *
 * A stack is stored from its innermost frame outwards, since a frame tells much about its callers.
 * A step finds a frame, and then either one of the stacks that end in it, or goes on to the caller.
 */
#pragma once

#include "base/memo.h"
#include "model/event.h"

enum frame_source { FRAME_IS_NEW, FRAME_BY_NUMBER, FRAME_AS_USUAL, FRAME_SOURCES };

/* From STEP_TO_FRAME up, a step is a source plus FRAME_SOURCES times a rank. Rank 0 is a new stack.
 */
enum { STEP_TO_NONE, STEP_TO_NUMBER, STEP_TO_FRAME };
enum { LAST_RANK = 16, LAST_STEP = STEP_TO_FRAME + FRAME_SOURCES * (LAST_RANK + 1) - 1 };

/* Zeroed, it is that of a segment's start. */
struct history {
    struct memo latest;     /* by frame: the head of a list of the stacks that end in it */
    struct memo neighbours; /* by stack: its place in that list */
    struct memo caller_by_function, caller_by_frame;
};

/* Where the frame that last called this one, or its function, is kept. NULL if there is no memory.
 */
const struct frame **history_usual_caller(struct history *history, const struct frame *callee);

/* From 1 for the latest stack that ends in its frame. 0 if that would be past LAST_RANK. */
size_t history_rank(struct history *history, const struct stack *stack);

/* The reverse. NULL if there is none. */
const struct stack *history_at(struct history *history, const struct frame *frame, size_t rank);

/* Gives a stack, new or known, rank 1. */
void history_use(struct history *history, const struct stack *stack);

void history_restart(struct history *history);
void history_free(struct history *history);
