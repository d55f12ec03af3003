#include "analysis/shares.h"

#include <math.h>

#include "model/label.h"

/* The chance that two runs of one program are said to differ anywhere at all. */
#define FALSE_ALARM_RATE 0.01

static void find_shared_names(struct share_comparison *comparison,
                              const struct function_table *table) {
    for (size_t id = 1; id <= pool_count(&table->functions); id++) {
        const struct function *function = pool_at(&table->functions, id);
        if (function->has_namesake)
            pool_add_text(&comparison->shared_names, pool_span(function->name));
    }
}

static struct share_change *change_for(struct share_comparison *comparison, struct memo *known,
                                       const struct function *function) {
    struct share_change **change = function ? MEMO(known, struct share_change *, function) : NULL;
    if (change && !*change) {
        struct span name = pool_span(function->name);
        struct function labelled = *function;
        struct buffer scratch = {0};
        labelled.has_namesake = pool_find(&comparison->shared_names, name.data, name.size) &&
                                (function->file || function->homonym);
        struct change_key key = {.name = pool_add_text(&comparison->names, name)};
        key.label = pool_add_text(&comparison->names, function_label(&labelled, &scratch));
        *change = key.name && key.label ? POOL_ENTRY(&comparison->changes, struct share_change, key)
                                        : NULL;
        buffer_free(&scratch);
    }
    return change ? *change : NULL;
}

static void add_side(struct share_comparison *comparison, struct function_table *table,
                     enum side side) {
    const struct profile *profile = table->profile;
    struct memo known = {0};
    comparison->totals[side] = profile->total;
    for (size_t i = 0; i < profile_row_count(profile); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        uint64_t weight = row->weight;
        size_t stamp = SIDES * i + side + 1;
        for (const struct stack *stack = row->key.stack; weight && stack; stack = stack->caller) {
            struct share_change *change =
                change_for(comparison, &known, function_of(table, stack->frame));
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
static double chance_of(const uint64_t weights[SIDES], const uint64_t totals[SIDES],
                        const double samples[SIDES]) {
    double counts[SIDES];
    for (size_t side = 0; side < SIDES; side++)
        counts[side] = (double)weights[side] / (double)totals[side] * samples[side];
    double pooled = (counts[BEFORE] + counts[AFTER]) / (samples[BEFORE] + samples[AFTER]);
    double g = 0;
    for (size_t side = 0; side < SIDES; side++)
        g += cell_term(counts[side], pooled * samples[side]) +
             cell_term(samples[side] - counts[side], (1 - pooled) * samples[side]);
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
    return strcmp(a->key.label, b->key.label);
}

void shares_compare(struct share_comparison *comparison, struct profile profiles[SIDES]) {
    struct function_table tables[SIDES] = {{0}};
    double samples[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        functions_build(&tables[side], &profiles[side]);
        find_shared_names(comparison, &tables[side]);
        samples[side] = profile_effective_samples(&profiles[side]);
    }
    for (unsigned side = 0; side < SIDES; side++) {
        add_side(comparison, &tables[side], side);
        functions_free(&tables[side]);
    }
    const uint64_t *totals = comparison->totals;
    bool testable = profiles[BEFORE].measure == MEASURE_SAMPLES && totals[BEFORE] && totals[AFTER];
    /* Bonferroni's correction, for two tests of each function. */
    double limit = FALSE_ALARM_RATE / (double)MAX(2 * pool_count(&comparison->changes), 1);
    for (size_t id = 1; id <= pool_count(&comparison->changes); id++) {
        struct share_change *change = pool_at(&comparison->changes, id);
        change->self_points = points(change->self, totals);
        change->total_points = points(change->total, totals);
        change->self_is_real = testable && chance_of(change->self, totals, samples) < limit;
        change->total_is_real = testable && chance_of(change->total, totals, samples) < limit;
    }
    comparison->ranked = rank_entries(&comparison->changes, most_changed_first);
}

void shares_free(struct share_comparison *comparison) {
    pool_free(&comparison->names);
    pool_free(&comparison->changes);
    pool_free(&comparison->shared_names);
    VECTOR_FREE(&comparison->ranked);
}
