/* Stands for a line less the part that varies, so that a reader can know it without reading it. */
#pragma once

#include "base/span.h"

/* Hashes. Among the 100,000 that a cache may hold, the odds of two being equal are 1 in 10⁹. */
struct line_key {
    uint64_t before, after;
};

/* Of the text before that part, and after it. */
struct line_key line_key_of(struct span before, struct span after);
