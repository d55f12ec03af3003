/* What frames and threads are called where an output needs a name. */
#pragma once

#include "base/buffer.h"
#include "model/batch.h"

#define UNKNOWN_LABEL "[unknown]"

/* The function; failing that "[module]"; failing that the address. The frame may be NULL. */
struct span frame_label(const struct frame *frame, struct buffer *scratch);

/* "name (tid)", or as much of it as is known. The thread may be NULL. */
struct span thread_label(const struct thread *thread, struct buffer *scratch);

/* "name (pid)", likewise. */
struct span process_label(const struct thread *thread, struct buffer *scratch);

static inline const struct frame *innermost(const struct stack *stack) {
    return stack ? stack->frame : NULL;
}

/* Adds its label for a folded stack, in which a semicolon becomes a colon. */
void frame_add_folded(struct buffer *out, const struct frame *frame, struct buffer *scratch);

/* Adds "outer;inner". */
void stack_add_folded(struct buffer *out, const struct stack *stack);

/* Adds an entry's "1, 2", or a step's "r0=0x1 r1=0x2". */
void detail_add_list(struct buffer *out, const struct detail *detail);

/* Adds "cycles=1200, energy=3 mJ". */
void event_add_values(struct buffer *out, const struct batch *batch, const struct event *event);
