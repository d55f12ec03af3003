/* Puts one fault into a run. */
#pragma once

#include "inject/draw.h"
#include "inject/process_memory.h"

struct injection {
    bool is_in;
    struct position position;
    struct moment moment;
    char register_name[REGISTER_NAME_BYTES]; /* empty for a fault in memory */
    struct word word;
    struct register_value before, after;
};

/* These take a run that has just started. They return false if nothing was written. */
bool inject_exactly(struct debuggee *debuggee, struct injection *injection);
bool inject_at_random(struct walk *walk, const struct draw *draw, uint64_t run,
                      struct random_stream *when, unsigned lateness, struct injection *injection);

/* Puts the plan's replayed fault in, where the held thread is now. */
bool inject_again(struct debuggee *debuggee, struct injection *injection);
