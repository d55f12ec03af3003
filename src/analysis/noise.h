/*
 * How far a share may differ in another run, as one run shows it. Samples are not independent:
 * those of one tick see one moment, and a long wait is one event. So the run is cut into blocks of
 * time, and the noise is how much neighbouring blocks differ, which a change of phase adds little
 * to.
 */
#pragma once

#include "analysis/run.h"

/* After the blocks comes the sum of the squared weights of the long waits. */
enum { MOST_BLOCKS = 32, SQUARED_WAITS = MOST_BLOCKS, SERIES_LENGTH };

/* The weight of some samples over time. */
struct block_series {
    float at[SERIES_LENGTH];
};

struct noise_cell {
    uint32_t group;
    float weight;
};

/* Zeroed, it is empty. Most groups of rows have few samples, so only their cells are kept. */
struct noise {
    size_t blocks; /* 0 if the order of its samples says nothing */
    struct block_series whole;
    VECTOR(struct noise_cell) cells[SERIES_LENGTH];
};

/* `group_of` has a small number for each of the run's rows, from its first. 0 leaves a row out. */
bool noise_measure(struct noise *noise, struct call_table *table, const struct run *run,
                   const uint32_t *group_of, tracemill_error *error);

/* The variance of a part's share. It is 0 without blocks. */
double noise_variance(const struct noise *noise, const struct block_series *part);

void noise_free(struct noise *noise);
