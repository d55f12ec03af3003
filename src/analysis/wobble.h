/*
 * How far a share may differ in another run, as one run shows it. Samples are not independent:
 * those of one tick see one moment, and a long wait is one event. So the run is cut into blocks of
 * time, and the noise is how much neighbouring blocks differ, which a change of phase adds little
 * to.
 */
#pragma once

#include "analysis/run.h"

enum { MOST_BLOCKS = 32 };

/* Of one row of a profile, or of several together. */
struct course {
    float blocks[MOST_BLOCKS];
    float squared_waits; /* of the weights of its long waits */
};

struct wobble {
    size_t blocks; /* 0 if the order of its samples says nothing */
    struct course whole;
    struct memo by_row;
};

bool wobble_measure(struct wobble *wobble, struct run *run, tracemill_error *error);

void course_add(struct course *sum, const struct course *part);

/* The variance of a part's share. It is 0 without blocks. */
double wobble_variance(const struct wobble *wobble, const struct course *part);

void wobble_free(struct wobble *wobble);
