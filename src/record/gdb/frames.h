/* What GDB's unwinder says of a thread's stack, and of the call that it has just entered. */
#pragma once

#include "live/gdb/target.h"

struct return_point {
    uint64_t address;
    uint64_t sp;          /* as it will be after the return, which tells recursive calls apart */
    uint64_t callers_top; /* of the caller's frame, or 0 */
};

/* False if the call is inlined: the point is then that of the function that it is part of. */
bool find_return(struct target *target, uint64_t thread, struct return_point *point);

/* The highest stack pointer among its callers that are on the same stack as `sp`. */
uint64_t find_stack_top(struct target *target, uint64_t thread, uint64_t sp);

/* Drops the caller that GDB makes up from a return address which only marks the stack's end. */
const struct stack *without_false_root(struct tables *tables, const struct stack *stack);

/* A Cortex-M handler is given such an address, and returning to it ends the exception. */
static inline bool is_exception_return(uint64_t address) {
    return address >> 8 == 0xffffff;
}
