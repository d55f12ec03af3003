/* What GDB says between backtraces: which thread is selected, why it stopped, what it left out. */
#pragma once

#include "readers/stacks/dump.h"

extern const struct dialect gdb_dialect;

bool gdb_take_notice(struct reader *reader, struct span line);
