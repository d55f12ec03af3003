/* How likely it is that chance alone makes two sides differ as much as they do. */
#pragma once

#include "analysis/sequence.h"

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

/* For the means. A run that added nothing to a series has the value 0. */
double chance_of_means(const struct series series[SIDES], const size_t runs[SIDES]);
