/* Counts a function's calls at its first instruction, where its arguments are still in place. */
#pragma once

#include "live/gdb/target.h"

/* A zeroed watch needs only its first two members. */
struct entry_watch {
    struct target *target;
    const char *function;     /* or another place of live/place.h; NULL to watch nothing */
    uint64_t address, number; /* of its breakpoint, which is 0 while there is none */
    bool is_found;
    uint64_t calls;
};

/* Sets the breakpoint, if it is not set and the function is there. Call it after each load. */
void entry_watch_arm(struct entry_watch *watch);
void entry_watch_disarm(struct entry_watch *watch);

/* Call it once for each breakpoint or step. True if that is a call, which it counts. */
bool entry_watch_notice(struct entry_watch *watch);
