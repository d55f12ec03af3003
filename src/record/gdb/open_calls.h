/* The calls that have not returned yet, by the stack that each is on, and their events. */
#pragma once

#include "record/gdb/breakpoints.h"
#include "record/gdb/frames.h"

struct open_call {
    struct return_point back;
    uint64_t address;
    const char *function, *result; /* the second is an expression, or NULL */
};

/* A thread may have several: the tasks of an RTOS, coroutines, and one for handlers. */
struct call_stack {
    uint64_t thread;
    uint64_t id; /* 0 for a thread's first, and otherwise where it was first seen to end */
    struct interval seen;
    bool has_top; /* it could be unwound, so nothing of it is above what was seen */
    VECTOR(struct open_call) open;
};

/* A zeroed set needs only its breakpoints. */
struct open_calls {
    struct breakpoints *breakpoints;
    VECTOR(struct call_stack) stacks;
    size_t count;
};

/*
 * The stack of the call that a thread has just entered, valid until the next is asked for. Without
 * `can_unwind` it is never a new one, unless it is the thread's first.
 */
struct call_stack *open_calls_stack_of(struct open_calls *calls, uint64_t thread,
                                       const struct return_point *back, bool can_unwind);

/* The one that a stack pointer is known to be in, or may be in for all that is known; or NULL. */
struct call_stack *open_calls_stack_at(struct open_calls *calls, uint64_t thread, uint64_t sp);

void open_calls_enter(struct open_calls *calls, struct call_stack *stack, struct open_call call,
                      text_list arguments);

/* Ends the innermost call. */
void open_calls_return(struct open_calls *calls, struct call_stack *stack, struct span result,
                       uint64_t now_ns);
void open_calls_abandon(struct open_calls *calls, struct call_stack *stack, const char *cause);

void open_calls_free(struct open_calls *calls);
