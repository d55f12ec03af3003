/* The three things that can be recorded. Each starts and ends with the program under GDB. */
#pragma once

#include "record/target.h"

void record_samples(struct target *target);

/* Breakpoints 1 to `last_breakpoint` are those on the plan's functions. */
void record_calls(struct target *target, uint64_t last_breakpoint);
void record_steps(struct target *target);
