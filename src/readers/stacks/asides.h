/*
 * Frames that a debugger prints outside any backtrace: on opening a core, or after `up`. They are
 * no sample if a backtrace repeats them, and that may come before them or after.
 */
#pragma once

#include "model/source.h"

struct aside {
    const struct stack *stack;
    uint64_t level, line; /* of its first frame */
    uint64_t tid;         /* or UNKNOWN */
    size_t event;         /* its place in the batch, if it is from level 0 */
    bool is_announced;    /* the text says what it is; otherwise it only stands alone */
    bool is_repeated;
};

/* Zeroed asides are empty. */
struct asides {
    VECTOR(struct aside) pending;
    size_t first_event; /* of the batch, that may repeat one */
};

/*
 * Takes the repeated ones out of the batch, and reports those that start above level 0 and are not.
 * Call it when the program may have run on, and before the batch ends. The marks are places among
 * the batch's events, and move with them.
 */
void asides_settle(struct asides *asides, struct reader *reader, size_t *const marks[2]);
