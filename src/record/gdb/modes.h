/* The three things that can be recorded. Each starts and ends with the program under GDB. */
#pragma once

#include "record/gdb/breakpoints.h"

void record_samples(struct target *target);
void record_calls(struct target *target, struct breakpoints *breakpoints);
bool record_steps(struct target *target, struct breakpoints *breakpoints);
