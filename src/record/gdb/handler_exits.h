/*
 * A Cortex-M handler returns to no address: the processor may go on with another handler, or with
 * another task. So its end is caught at the instructions that return.
 */
#pragma once

#include "record/gdb/breakpoints.h"

/* A zeroed set is empty. */
struct handler_exits {
    struct pool exits, searched;
};

/* Breaks at the returns of the function at an address, and of those that it jumps to. */
void handler_exits_find(struct handler_exits *exits, struct breakpoints *breakpoints,
                        uint64_t address);

/* Whether the stopped thread is about to return from an exception, and with what stack pointer. */
bool handler_is_returning(struct handler_exits *exits, struct breakpoints *breakpoints,
                          const struct stop *stop, uint64_t *sp);

void handler_exits_free(struct handler_exits *exits);
