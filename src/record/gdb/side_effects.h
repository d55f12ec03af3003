/* What sampling under GDB does to a program and to its samples: mended, or else warned of. */
#pragma once

#include "record/gdb/values.h"

/* A zeroed set is ready. */
struct side_effects {
    struct convention convention;
    VECTOR(uint64_t) loader_breakpoints;
    bool has_cut_wait, has_cut_write;
};

/* The program must be stopped, as for the next two. */
void side_effects_learn(struct side_effects *effects, struct target *target);

/* Deals with the system calls that the stop has cut short. */
void side_effects_of_stop(struct side_effects *effects, struct target *target);

/* Whether GDB was holding the program already, to read a library. */
bool is_held_by_gdb(const struct side_effects *effects, const struct stack *stack);

/* A signal on its way when we stop is delivered first. Such a sample belongs to what it interrupts.
 */
const struct stack *without_starting_handler(struct target *target, const struct stack *stack);

void side_effects_free(struct side_effects *effects);
