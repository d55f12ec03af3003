/* What a function's name says of a thread that is in it, for sources that say no more. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

enum trait {
    IS_KNOWN = 1 << 0,
    IS_RUNTIME = 1 << 1,
    IS_STUB = 1 << 2, /* a waiting call may be stopped in it */
    IS_KERNEL = 1 << 3,
    IS_HOSTED = 1 << 4,           /* only a process has it, and no kernel or firmware */
    IS_PLACED_C_LIBRARY = 1 << 5, /* by its module or its file */
    IS_INTERRUPT = 1 << 6,
    IS_IDLE_LOOP = 1 << 7,
    MAY_BE_IDLE_LOOP = 1 << 8, /* a kernel's, but any program could have the name */

    /* It has the name of a call of the system. */
    AWAITS_EVENT = 1 << 9,
    AWAITS_ANYTHING = 1 << 10,
    READS = 1 << 11,
    SLEEPS = 1 << 12,
    SYSTEM_CALL_TRAITS = AWAITS_EVENT | AWAITS_ANYTHING | READS | SLEEPS,
    IS_NAMESAKE = 1 << 13,     /* but it is the program's own */
    MAY_BE_NAMESAKE = 1 << 14, /* but nothing says whose it is */

    /* Its name has such a word. */
    SAYS_LOCK = 1 << 15,
    SAYS_DISK = 1 << 16,
    SAYS_WRITE = 1 << 17,
    SAYS_WORK = 1 << 18,
    SAYS_CONNECTION = 1 << 19,
    SAYS_THREAD = 1 << 20, /* as in lock_monitor_thread, whose job is locks */
    SAYS_WAIT = 1 << 21,   /* a wrapper, which takes a thread no deeper into its work */
    SAYS_SLEEP = 1 << 22,
};

unsigned frame_traits(const struct frame *frame, struct buffer *scratch);

bool name_says_wait(struct span name);
