/* A thread's stack as the unwinder reads it: from a copy, or piece by piece from the thread. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "live/native/code_map.h"
#include "unwind/unwind.h"

struct stack_memory {
    pid_t tid;
    bool is_live; /* the thread stands still, so more may be read */
    bool ran_out; /* it does not, and more was needed */
    uint64_t address;
    struct buffer bytes;
};

void stack_memory_live(struct stack_memory *memory, pid_t tid);
void stack_memory_copy(struct stack_memory *memory, pid_t tid, uint64_t sp, uint64_t top);

struct unwinding stack_memory_unwind(struct stack_memory *memory, const struct map_view *view,
                                     const struct registers *registers, size_t deepest,
                                     unwound_stack *stack);
