/* Firmware never exits. Its run ends at a function that the user names, or in a fault handler. */
#pragma once

#include "live/gdb/target.h"

enum { FIRST_FAULT = 3, FAULT_KINDS = 5 }; /* among the exceptions of a Cortex-M */

/* A zeroed condition needs only its target. */
struct end_condition {
    struct target *target;
    VECTOR(uint64_t) goals; /* where GDB stops for the program's `until` */
    bool is_cortex_m, is_reached;
};

/* Sets the breakpoints. It fails if the function is unknown. */
bool end_condition_set(struct end_condition *condition);

/* Whether the stopped program is at its end. The target's `ending` then says which. */
bool end_condition_is_met(struct end_condition *condition);

void end_condition_free(struct end_condition *condition);
