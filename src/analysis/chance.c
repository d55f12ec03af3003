#include "analysis/chance.h"

#include <math.h>

/* Degrees of freedom: of the noise that two single runs show, and what that adds to a few runs'. */
enum { FREEDOM_OF_BLOCKS = 40, FREEDOM_LENT = 6 };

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

/* Welch's t-test, with Wallace's approximation of its tails. A lone run borrows the others' spread.
 */
double chance_of_means(const struct series series[SIDES], const size_t runs[SIDES]) {
    double variance = 0;
    for (size_t side = 0; side < SIDES; side++) {
        size_t lender = runs[side] > 1 ? side : !side;
        double spread = runs[lender] > 1 ? spread_of(&series[lender], runs[lender]) : 0;
        variance += fmax(spread, series[side].variances / (double)runs[side]) / (double)runs[side];
    }
    double difference =
        series[AFTER].sum / (double)runs[AFTER] - series[BEFORE].sum / (double)runs[BEFORE];
    if (variance <= 0)
        return fabs(difference) > 0 ? 0 : 1;
    size_t spare_runs = runs[BEFORE] + runs[AFTER] - SIDES;
    double freedom = spare_runs ? (double)spare_runs + FREEDOM_LENT : FREEDOM_OF_BLOCKS;
    return erfc(sqrt((freedom - 0.5) * log1p(difference * difference / variance / freedom) / 2));
}
