#include "analysis/shares.h"

#include <math.h>

#include "model/label.h"

/* The chance that two runs of one program are said to differ anywhere at all. */
#define FALSE_ALARM_RATE 0.01

static struct share_change *change_for(struct share_comparison *comparison, struct memo *known,
                                       const struct frame *frame) {
    struct share_change **change = MEMO(known, struct share_change *, frame);
    if (change && !*change) {
        struct buffer scratch = {0};
        const char *name = pool_add_text(&comparison->names, frame_label(frame, &scratch));
        *change = name ? POOL_ENTRY(&comparison->changes, struct share_change, name) : NULL;
        buffer_free(&scratch);
    }
    return change ? *change : NULL;
}

static void add_side(struct share_comparison *comparison, const struct profile *profile,
                     enum side side) {
    struct memo known = {0};
    comparison->totals[side] = profile->total;
    for (size_t i = 0; i < profile_row_count(profile); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        uint64_t weight = profile_weight(profile, row);
        size_t stamp = SIDES * i + side + 1;
        for (const struct stack *stack = row->key.stack; weight && stack; stack = stack->caller) {
            struct share_change *change = change_for(comparison, &known, stack->frame);
            if (!change || change->counted_row == stamp)
                continue;
            change->counted_row = stamp;
            change->total[side] += weight;
            change->self[side] += stack == row->key.stack ? weight : 0;
        }
    }
    memo_free(&known);
}

static double points(const uint64_t counts[SIDES], const uint64_t totals[SIDES]) {
    return 100 * ((double)counts[AFTER] / (double)MAX(totals[AFTER], 1) -
                  (double)counts[BEFORE] / (double)MAX(totals[BEFORE], 1));
}

/* One cell's part of the G statistic. Yates's correction keeps small counts from crying wolf. */
static double cell_term(double observed, double expected) {
    double corrected = observed + fmax(-0.5, fmin(0.5, expected - observed));
    return corrected > 0 ? 2 * corrected * log(corrected / expected) : 0;
}

/* A G-test of the 2x2 table; unlike a z-test, it holds when the two runs differ greatly in length.
 */
static double chance_of(const uint64_t counts[SIDES], const uint64_t totals[SIDES]) {
    double pooled = ((double)counts[BEFORE] + (double)counts[AFTER]) /
                    ((double)totals[BEFORE] + (double)totals[AFTER]);
    double g = 0;
    for (size_t side = 0; side < SIDES; side++)
        g += cell_term((double)counts[side], pooled * (double)totals[side]) +
             cell_term((double)(totals[side] - counts[side]), (1 - pooled) * (double)totals[side]);
    return erfc(sqrt(fmax(g, 0) / 2));
}

static int most_changed_first(const void *left, const void *right) {
    const struct share_change *a = RANKED(struct share_change, left);
    const struct share_change *b = RANKED(struct share_change, right);
    const double a_keys[] = {a->self_is_real, a->total_is_real && !a->self_is_real,
                             a->self_is_real ? fabs(a->self_points) : 0, fabs(a->total_points)};
    const double b_keys[] = {b->self_is_real, b->total_is_real && !b->self_is_real,
                             b->self_is_real ? fabs(b->self_points) : 0, fabs(b->total_points)};
    for (size_t i = 0; i < COUNT_OF(a_keys); i++)
        if (COMPARE(a_keys[i], b_keys[i]))
            return COMPARE(b_keys[i], a_keys[i]);
    return strcmp(a->name, b->name);
}

void shares_compare(struct share_comparison *comparison, struct profile profiles[SIDES]) {
    add_side(comparison, &profiles[BEFORE], BEFORE);
    add_side(comparison, &profiles[AFTER], AFTER);
    const uint64_t *totals = comparison->totals;
    bool testable = profiles[BEFORE].measure == MEASURE_SAMPLES && totals[BEFORE] && totals[AFTER];
    /* Bonferroni's correction, for two tests of each function. */
    double limit = FALSE_ALARM_RATE / (double)MAX(2 * pool_count(&comparison->changes), 1);
    for (size_t id = 1; id <= pool_count(&comparison->changes); id++) {
        struct share_change *change = pool_at(&comparison->changes, id);
        change->self_points = points(change->self, totals);
        change->total_points = points(change->total, totals);
        change->self_is_real = testable && chance_of(change->self, totals) < limit;
        change->total_is_real = testable && chance_of(change->total, totals) < limit;
    }
    comparison->ranked = rank_entries(&comparison->changes, most_changed_first);
}

void shares_free(struct share_comparison *comparison) {
    pool_free(&comparison->names);
    pool_free(&comparison->changes);
    VECTOR_FREE(&comparison->ranked);
}
