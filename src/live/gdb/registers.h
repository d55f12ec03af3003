/* Reads and writes a stopped thread's registers bit for bit, whatever type GDB gives them. */
#pragma once

#include "live/gdb/target.h"
#include "live/register_value.h"

struct register_value register_read(struct target *target, uint64_t thread, const char *name);

/* The target may not keep every bit, so read it back. */
void register_write(struct target *target, uint64_t thread, const char *name,
                    const struct register_value *value);
