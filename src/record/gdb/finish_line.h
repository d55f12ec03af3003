/* Firmware never exits. Its run ends at a function that the user names, or in a fault handler. */
#pragma once

#include "record/gdb/target.h"

enum { FIRST_FAULT = 3, FAULT_KINDS = 5 }; /* among the exceptions of a Cortex-M */

/* A zeroed line needs only its target. */
struct finish_line {
    struct target *target;
    VECTOR(uint64_t) goals; /* where GDB stops for the plan's `until` */
    bool is_cortex_m, is_reached;
};

/* Sets the breakpoints. It fails if the function is unknown. */
bool finish_line_draw(struct finish_line *line);

/* Whether the stopped program is at its end. The target's `ending` then says which. */
bool finish_line_is_crossed(struct finish_line *line);

void finish_line_free(struct finish_line *line);
