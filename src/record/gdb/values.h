/* The arguments and results of calls, as text. They need debug information. */
#pragma once

#include "live/gdb/target.h"

/* Where an architecture returns a value, as expressions in C. NULL where that is not known. */
struct convention {
    const char *integer; /* a register's name */
    const char *wide_integer, *single, *twofold;
};

struct convention convention_of(struct target *target);

/* Of the call that a thread has just entered. NULL if GDB does not know its parameters. */
text_list read_arguments(struct target *target, uint64_t thread, const struct frame *frame);

/* The expression that will give that call's result once it has returned. False if there is none. */
bool find_result(struct target *target, uint64_t thread, const struct convention *convention,
                 struct buffer *expression);
