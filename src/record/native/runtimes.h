/* What the functions of a language's runtime, or of the kernel, say about their stack. */
#pragma once

#include "model/event.h"

enum go_boundary { GO_ON, GO_STACK_STARTS, GO_STACK_SWITCHES };

/* Go's rules do not say where its stacks start, or where its runtime moves to another. */
enum go_boundary go_boundary_at(const struct frame *frame);

/*
 * A runtime builds its locks on futexes and condition variables, which say nothing of that. False
 * unless these frames, innermost first, wait for such a lock. `object` is then NULL or names it.
 */
bool waits_for_runtime_lock(const struct frame *const *frames, size_t count, const char **object);

/*
 * How many of the kernel's frames, innermost first, only take the thread's processor away and give
 * it back: the scheduler's, and those of an interrupt that led there or is just ending.
 */
size_t frames_of_rescheduling(const struct frame *const *frames, size_t count);
