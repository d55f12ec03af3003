/* A profile's weight, split by one thing at a time. */
#pragma once

#include "analysis/functions.h"

enum breakdown_kind { BY_THREAD, BY_PROCESS, BY_MODULE, BY_LINE, BY_STACK, BREAKDOWNS };

struct part {
    /* A thread; one with only its process; a frame with only a module, or with no address; a stack.
     */
    const void *key;
    uint64_t weight;
};

/* A zeroed breakdown is empty. Modules and lines are those of the innermost frame. */
struct breakdown {
    struct pool parts;
    struct ranking ranked; /* heaviest first */
};

void breakdown_build(struct breakdown *breakdown, struct profile *profile,
                     enum breakdown_kind kind);
void breakdown_free(struct breakdown *breakdown);

/* Adds the text of a frame's source line. False if its file is not at hand. */
bool source_line_text(const struct frame *frame, struct buffer *text);
