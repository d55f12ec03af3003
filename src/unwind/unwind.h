/* From a thread's registers and memory to its stack, on any host and for any architecture's row. */
#pragma once

#include "base/vector.h"
#include "unwind/frame_rules.h"

enum unwound_kind { UNWOUND_INTERRUPTED, UNWOUND_RETURN, UNWOUND_SIGNAL_FRAME };

/* It may be hashed and compared as bytes. */
struct unwound_frame {
    uint64_t address;
    const struct unwind_code *code; /* NULL only in an interrupted frame, or in a signal's */
    uintptr_t kind;                 /* an unwound_kind, so wide that there is no padding */
};

typedef VECTOR(struct unwound_frame) unwound_stack;

enum stack_end {
    STACK_IS_WHOLE,
    STACK_IS_TOO_DEEP,
    STACK_IS_BROKEN,       /* no rule or frame pointer leads on to code, or memory is missing */
    STACK_NEEDS_REGISTERS, /* that were not given */
};

struct unwinding {
    enum stack_end end;
    uint64_t top; /* the last stack pointer that was known */
};

/*
 * Replaces the stack's frames with at most `deepest`, innermost first, and at least one unless
 * memory has run out. The registers must have the program counter and the stack pointer.
 */
struct unwinding unwind(const struct unwind_source *source, const struct registers *registers,
                        size_t deepest, unwound_stack *stack);

/* The address to name a frame by: that of a return is moved into its call. */
static inline uint64_t unwound_code_address(const struct architecture *architecture,
                                            const struct unwound_frame *frame) {
    return frame->address - (frame->kind == UNWOUND_RETURN ? architecture->shortest_call : 0);
}
