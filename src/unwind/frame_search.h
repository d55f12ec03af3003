/*
 * Finds a frame that is kept in a register whose value is not known, as in a thread that /proc
 * shows waiting.
 */
#pragma once

#include "unwind/unwind.h"

/* Sets that register. False if no value, or more than one, fits the stack and the code. */
bool frame_search(const struct unwind_source *source, const struct unwound_frame *frame,
                  const struct frame_rule *rule, struct registers *registers);

/* In unwind.c, for the search. */

/* A frame's callers, each with its stack pointer. */
struct callers {
    unwound_stack frames;
    VECTOR(uint64_t) sps;
};

/* From the registers of the first of them. It searches for no further frame. */
enum stack_end unwind_callers(const struct unwind_source *source, const struct registers *registers,
                              size_t deepest, struct callers *callers);
