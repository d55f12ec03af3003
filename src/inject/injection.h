/* Puts one fault into a run. */
#pragma once

#include "inject/moments.h"

struct injection {
    struct spot spot;
    char register_name[REGISTER_NAME_BYTES]; /* empty if no fault went in */
    struct register_value before, after;
};

/* These take a run that has just started. They return false if no register was written. */
bool inject_exactly(struct debuggee *debuggee, struct injection *injection);
bool inject_at_random(struct debuggee *debuggee, const struct moments *moments, uint64_t run,
                      struct dice *when, struct injection *injection);
