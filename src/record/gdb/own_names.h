/* Names the program's own frames as every other source's are named, in place of GDB's names. */
#pragma once

#include "live/gdb/target.h"
#include "symbols/stack_namer.h"

/* A zeroed one is ready. */
struct own_names {
    bool is_read;
    struct symbol_file file;
    struct placed_table placed; /* its table is NULL if the program's file cannot serve */
    struct cache of_frames;
    VECTOR(const struct frame *) frames;
};

/* The frames of a library keep GDB's names, as do those that the program's file does not cover. */
const struct stack *own_names_apply(struct own_names *names, struct target *target,
                                    const struct stack *stack);

/* It is then ready again, as for the program after an exec. */
void own_names_free(struct own_names *names);
