#include "analysis/growth.h"

#include <math.h>

static void close_pair(struct growth *growth) {
    if (!growth->open_pair)
        return;
    series_add(&growth->differences, growth->open_difference, 0);
    growth->least_percent =
        growth->pairs++ ? fmin(growth->least_percent, growth->open_percent) : growth->open_percent;
    growth->open_difference = growth->open_percent = 0;
    growth->open_pair = 0;
}

void growth_add(struct growth *growth, enum side side, const struct run_pair *pair, double amount,
                double variance) {
    series_add(&growth->sides[side], amount, variance);
    if (!pair->number)
        return;
    if (pair->number != growth->open_pair)
        close_pair(growth);
    /* By the mean of both wholes, so that a slow run weighs the same on either side. */
    double scale = fmax((pair->wholes[BEFORE] + pair->wholes[AFTER]) / 2, 1);
    double change = side == AFTER ? amount : -amount;
    growth->open_pair = pair->number;
    growth->open_difference += change / scale;
    growth->open_percent += 100 * change / fmax(pair->wholes[BEFORE], 1);
    growth->differences.variances += variance / scale / scale;
}

void growth_end(struct growth *growth, const struct growth *whole, const struct design *design) {
    close_pair(growth);
    if (growth->pairs < design->runs[BEFORE])
        growth->least_percent = fmin(growth->least_percent, 0);
    for (size_t side = 0; side < SIDES; side++)
        growth->means[side] = growth->sides[side].sum / (double)design->runs[side];
    growth->percent =
        100 * (growth->means[AFTER] - growth->means[BEFORE]) / fmax(whole->means[BEFORE], 1);
}

struct estimate growth_estimate(const struct growth *growth, const struct growth *whole,
                                const struct design *design) {
    if (design->is_paired)
        return estimate_of_pairs(&growth->differences, design->runs[BEFORE]);
    struct estimate estimate = estimate_of_sides(growth->sides, design->runs);
    double scale = fmax(whole->means[BEFORE], 1);
    estimate.difference /= scale;
    estimate.within /= scale * scale;
    estimate.between /= scale * scale;
    return estimate;
}

double growth_from_percent(double percent, const struct design *design) {
    return percent / (design->is_paired ? 100 + percent / 2 : 100);
}

double growth_to_percent(double difference, const struct design *design) {
    if (!design->is_paired)
        return 100 * difference;
    return difference < 2 ? 100 * difference / (1 - difference / 2) : INFINITY;
}
