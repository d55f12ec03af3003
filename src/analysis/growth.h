/*
 * How much an amount, such as a function's time, grew from one side to the other. Runs in pairs
 * are each compared with their partner, in proportion, so that a load which slows both cancels.
 */
#pragma once

#include "analysis/chance.h"

/* How many runs the sides have, and whether each has a partner on the other side. */
struct design {
    size_t runs[SIDES];
    bool is_paired;
};

/* The pair that a run is of. */
struct run_pair {
    uint32_t number;      /* from 1, or 0 if the runs have no partners */
    double wholes[SIDES]; /* of which its amounts are parts */
};

/* Zeroed, it is empty. */
struct growth {
    struct series sides[SIDES];

    /* Of pairs. The differences are parts of the mean of a pair's wholes. */
    struct series differences;
    double open_difference, open_percent; /* of the pair that is being added */
    double least_percent;                 /* of any pair */
    uint32_t open_pair, pairs;

    /* Set at its end. */
    double means[SIDES];
    double percent; /* of the whole before */
};

/* Both runs of a pair must come before the next pair. A run that is left out has the amount 0. */
void growth_add(struct growth *growth, enum side side, const struct run_pair *pair, double amount,
                double variance);

/* The whole must have ended already, unless it is the growth itself. */
void growth_end(struct growth *growth, const struct growth *whole, const struct design *design);

/* Its difference is a part of the whole. */
struct estimate growth_estimate(const struct growth *growth, const struct growth *whole,
                                const struct design *design);

/* From percent of the whole before to the unit of that estimate, and back. */
double growth_from_percent(double percent, const struct design *design);
double growth_to_percent(double difference, const struct design *design);
