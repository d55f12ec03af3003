/* Which registers an instruction uses, on any architecture, from what GDB shows. */
#pragma once

#include "inject/debuggee.h"
#include "live/gdb/target.h"

void general_registers_read(struct target *target, uint64_t thread, struct general_registers *all);

/* Those of them that stand in an operand in memory. */
void operands_list_addressing(struct span instruction, const struct candidates *general,
                              struct candidates *addressing);

/* The words of its operands that may be floating-point or vector registers. */
void operands_list_others(struct span instruction, const struct candidates *general,
                          struct candidates *others);

/* The one of either kind that it writes, as far as its form shows. */
void operands_list_destination(struct span instruction, const struct candidates *general,
                               const struct candidates *others, struct candidates *written);
