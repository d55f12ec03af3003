#include "analysis/chance.h"

#include <math.h>

/* Degrees of freedom: of the noise that two single runs show, and what that adds to a few runs'. */
enum { FREEDOM_OF_BLOCKS = 40, FREEDOM_LENT = 6 };

/* A normal variable stays above its mean less this many deviations four times in five. */
#define FOUR_IN_FIVE 0.84

/* One cell's part of the G statistic. Yates's correction keeps small counts from crying wolf. */
static double cell_term(double observed, double expected) {
    double corrected = observed + fmax(-0.5, fmin(0.5, expected - observed));
    return corrected > 0 ? 2 * corrected * log(corrected / expected) : 0;
}

/* A G-test. Unlike a z-test, it holds when the two sides differ greatly in length. */
double chance_of_shares(const double shares[SIDES], const double samples[SIDES]) {
    double pooled = (shares[BEFORE] * samples[BEFORE] + shares[AFTER] * samples[AFTER]) /
                    (samples[BEFORE] + samples[AFTER]);
    double g = 0;
    for (size_t side = 0; side < SIDES; side++)
        g += cell_term(shares[side] * samples[side], pooled * samples[side]) +
             cell_term((1 - shares[side]) * samples[side], (1 - pooled) * samples[side]);
    return erfc(sqrt(fmax(g, 0) / 2));
}

static double spread_of(const struct series *series, size_t runs) {
    return fmax(series->squares - series->sum * series->sum / (double)runs, 0) / (double)(runs - 1);
}

/* Both tails of Student's t, by Wallace's approximation. */
static double chance_of_difference(double difference, double variance, double freedom) {
    if (variance <= 0)
        return fabs(difference) > 0 ? 0 : 1;
    double normal = (8 * freedom + 1) / (8 * freedom + 3) *
                    sqrt(freedom * log1p(difference * difference / variance / freedom));
    return erfc(normal / M_SQRT2);
}

/* A lone run borrows the others' spread. */
static double spread_of_side(const struct series series[SIDES], const size_t runs[SIDES],
                             size_t side) {
    size_t lender = runs[side] > 1 ? side : !side;
    return runs[lender] > 1 ? spread_of(&series[lender], runs[lender]) : 0;
}

static double difference_of_means(const struct series series[SIDES], const size_t runs[SIDES]) {
    return series[AFTER].sum / (double)runs[AFTER] - series[BEFORE].sum / (double)runs[BEFORE];
}

double chance_of_mean_shares(const struct series series[SIDES], const size_t runs[SIDES]) {
    double variance = 0;
    for (size_t side = 0; side < SIDES; side++)
        variance +=
            fmax(spread_of_side(series, runs, side), series[side].variances / (double)runs[side]) /
            (double)runs[side];
    size_t spare_runs = runs[BEFORE] + runs[AFTER] - SIDES;
    return chance_of_difference(difference_of_means(series, runs), variance,
                                spare_runs ? (double)spare_runs + FREEDOM_LENT : FREEDOM_OF_BLOCKS);
}

/* Welch's test, with Satterthwaite's degrees of freedom. */
struct estimate estimate_of_sides(const struct series series[SIDES], const size_t runs[SIDES]) {
    struct estimate estimate = {difference_of_means(series, runs),
                                .freedom = (double)(runs[BEFORE] + runs[AFTER] - SIDES)};
    double doubt = 0;
    for (size_t side = 0; side < SIDES; side++) {
        double count = (double)runs[side];
        double variance = spread_of_side(series, runs, side) / count;
        estimate.within += series[side].variances / count / count;
        estimate.between += variance;
        doubt += variance * variance / fmax(count - 1, 1);
    }
    if (doubt > 0 && MIN(runs[BEFORE], runs[AFTER]) > 1)
        estimate.freedom = estimate.between * estimate.between / doubt;
    return estimate;
}

struct estimate estimate_of_pairs(const struct series *differences, size_t pairs) {
    double count = (double)pairs;
    return (struct estimate){differences->sum / count, differences->variances / count / count,
                             spread_of(differences, pairs) / count, count - 1};
}

double estimate_chance(struct estimate estimate) {
    double chance = chance_of_difference(estimate.difference, estimate.within, FREEDOM_OF_BLOCKS);
    return estimate.freedom > 0
               ? fmax(chance,
                      chance_of_difference(estimate.difference, estimate.between, estimate.freedom))
               : chance;
}

double estimate_margin(struct estimate estimate, double chance) {
    enum { MOST_DEVIATIONS = 1000, HALVINGS = 40 };
    double low = 0;
    double high = MOST_DEVIATIONS * sqrt(fmax(estimate.within, estimate.between));
    for (int i = 0; i < HALVINGS; i++) {
        estimate.difference = (low + high) / 2;
        *(estimate_chance(estimate) < chance ? &high : &low) = estimate.difference;
    }
    return high;
}

size_t estimate_runs_needed(struct estimate estimate, size_t runs, double chance) {
    size_t needed = runs + 1;
    for (; needed <= MOST_RUNS_ADVISED; needed++) {
        double scale = (double)runs / (double)needed;
        struct estimate then = {.within = estimate.within * scale,
                                .between = fmax(estimate.between, estimate.within) * scale,
                                .freedom = fmax((double)needed - 1, estimate.freedom / scale)};
        then.difference = fmax(fabs(estimate.difference) - FOUR_IN_FIVE * sqrt(then.between), 0);
        if (estimate_chance(then) < chance)
            break;
    }
    return needed;
}
