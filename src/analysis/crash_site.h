/* The top of the program's own stack in a thread that crashed. */
#pragma once

#include "analysis/stack_table.h"

enum { SITE_FRAMES = 3 };

/* Frames, innermost first. */
struct crash_site {
    struct frame frames[SITE_FRAMES];
    size_t count;
};

/* Zeroed, it is ready. */
struct site_finder {
    struct memo roles; /* by site */
    VECTOR(struct frame) frames;
    struct buffer scratch;
};

struct crash_site crash_site_find(struct site_finder *finder, const struct stack_table *stacks,
                                  uint32_t stack);

/* Adds its function's name; for unnamed code, its module and offset, or else its address. */
void site_frame_add_name(struct buffer *out, const struct frame *frame);

void site_finder_free(struct site_finder *finder);
