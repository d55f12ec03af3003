/* A thread's stack as the unwinder reads it: from a copy, and past that from the thread. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "live/native/code_map.h"
#include "unwind/unwind.h"

struct stack_piece {
    uint64_t address;
    struct buffer bytes;
};

struct stack_memory {
    pid_t tid;
    bool stands_still; /* the thread does, so what is read from it is as good as the copy */
    bool has_doubts;   /* what was read may be of another moment than the registers */
    bool ran_out;      /* more was needed than the copy has */
    uint64_t copy_address;
    struct span copy;
    struct stack_piece own_copy, window; /* the window has what was read past the copy */
    const struct stack_piece *earlier;   /* or NULL; it serves in place of the thread */
};

/* Each of these starts anew: with no copy, with one that it makes, or with the caller's. */
void stack_memory_live(struct stack_memory *memory, pid_t tid);
void stack_memory_copy(struct stack_memory *memory, pid_t tid, uint64_t sp, size_t size);
void stack_memory_use(struct stack_memory *memory, pid_t tid, uint64_t sp, struct span copy);

struct unwinding stack_memory_unwind(struct stack_memory *memory, const struct map_view *view,
                                     const struct registers *registers, size_t deepest,
                                     unwound_stack *stack);

void stack_memory_free(struct stack_memory *memory);
