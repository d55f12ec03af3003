/* Puts one fault into a run. */
#pragma once

#include "inject/moments.h"

struct strike {
    struct spot spot;
    char register_name[REGISTER_NAME_BYTES]; /* empty if no fault went in */
    struct register_value before, after;
};

/* These take a run that has just started. They return false if no register was written. */
bool strike_exactly(struct subject *subject, struct strike *strike);
bool strike_at_random(struct subject *subject, const struct moments *moments, uint64_t run,
                      struct dice *when, struct strike *strike);
