/* How likely it is that chance alone makes two sides differ as much as they do. */
#pragma once

#include "analysis/sequence.h"

enum { MOST_RUNS_ADVISED = 1000 };

/* One quantity over the runs of a side. Zeroed, it has none. */
struct series {
    double sum, squares;
    double variances; /* the sum of what each run by itself says of its noise */
};

static inline void series_add(struct series *series, double value, double variance) {
    series->sum += value;
    series->squares += value * value;
    series->variances += variance;
}

/* For independent samples, of which each side has `samples`, with that share. */
double chance_of_shares(const double shares[SIDES], const double samples[SIDES]);

/*
 * For the means of shares, whose noise each run mostly shows by itself. Here and below, a run that
 * added nothing to a series has the value 0.
 */
double chance_of_mean_shares(const struct series series[SIDES], const size_t runs[SIDES]);

/* The difference of two means, with two views of its variance. */
struct estimate {
    double difference;
    double within;  /* by what each run says of its own noise */
    double between; /* by the spread of the runs */
    double freedom; /* the degrees of freedom of that spread: 0 for single runs */
};

struct estimate estimate_of_sides(const struct series series[SIDES], const size_t runs[SIDES]);
struct estimate estimate_of_pairs(const struct series *differences, size_t pairs);

/* The greater of the chances that the two views give. */
double estimate_chance(struct estimate estimate);

/* The difference that would have that chance. */
double estimate_margin(struct estimate estimate, double chance);

/*
 * How many runs a side, in place of `runs`, would bring its chance below `chance` four times in
 * five. It is more than `runs`, and above MOST_RUNS_ADVISED if that many would not do.
 */
size_t estimate_runs_needed(struct estimate estimate, size_t runs, double chance);
