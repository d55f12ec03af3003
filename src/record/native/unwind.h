/* From a thread's registers and stack to the places that it will return to. */
#pragma once

#include "record/native/code_map.h"

typedef VECTOR(struct place) place_list;

enum stack_end {
    STACK_IS_WHOLE,
    STACK_IS_TOO_DEEP,
    STACK_IS_BROKEN,       /* no rule or frame pointer leads on to code */
    STACK_NEEDS_REGISTERS, /* that were not given */
};

struct unwinding {
    enum stack_end end;
    uint64_t top; /* the stack pointer of the last frame */
};

/* Replaces the list's places with at least one, and at most `deepest`. */
struct unwinding unwind(const struct look *look, struct stack_memory *memory,
                        struct registers registers, size_t deepest, place_list *places);
