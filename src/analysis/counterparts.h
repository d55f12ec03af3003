/* Which function of one run is which of another. Modules do not count, since builds rename them. */
#pragma once

#include "analysis/run.h"

/* What a function is called in a comparison. Both are interned. */
struct counterpart {
    const char *name;
    const char *label; /* differs from the name only for one of several functions of that name */
};

/* Zeroed, they are empty. */
struct counterparts {
    struct pool texts, spellings, families;
    struct buffer scratch;
};

/* All runs of both sides are to be learnt before any counterpart is asked for. */
void counterparts_learn(struct counterparts *counterparts, const struct function_table *table,
                        enum side side);

struct counterpart counterpart_of(struct counterparts *counterparts,
                                  const struct function *function);

void counterparts_free(struct counterparts *counterparts);
