/* A profile's weight, split by one thing at a time. */
#pragma once

#include "analysis/functions.h"

enum breakdown_kind {
    BY_THREAD,
    BY_PROCESS,
    BY_MODULE,
    BY_LINE,
    BY_STACK,
    BY_THREAD_NAME,
    BREAKDOWNS
};

struct part {
    /* A thread, or one with only its process or name; a frame with no address; or a stack. */
    const void *key;
    uint64_t weight;
    size_t threads;              /* by name: how many have it */
    const struct thread *thread; /* and one of them */
};

/* A zeroed breakdown is empty. Modules and lines are those of the innermost frame. */
struct breakdown {
    struct pool parts;
    struct ranking ranked; /* heaviest first */
};

void breakdown_build(struct breakdown *breakdown, struct profile *profile,
                     enum breakdown_kind kind);
void breakdown_free(struct breakdown *breakdown);
