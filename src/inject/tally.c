#include "inject/tally.h"

#include <math.h>

#include "base/units.h"

#define Z_95 1.959964

static void count(struct tally *tally, enum grouping grouping, const char *text,
                  enum outcome outcome) {
    const char *name = pool_add_text(&tally->names[grouping], span_of(text));
    group_list *groups = &tally->groups[grouping];
    if (pool_id(name) == groups->count + 1)
        VECTOR_PUSH(groups, (struct group){.name = name});
    if (name && pool_id(name) <= groups->count)
        groups->items[pool_id(name) - 1].counts[outcome]++;
}

void tally_add(struct tally *tally, enum fault_model model, const struct trial *trial) {
    const struct injection *injection = &trial->injection;
    tally->all.counts[trial->outcome]++;
    if (trial->outcome == OUTCOME_MISSED)
        return;
    count(tally, BY_FUNCTION, injection->spot.function[0] ? injection->spot.function : "[unknown]",
          trial->outcome);
    count(tally, BY_REGISTER, injection->register_name, trial->outcome);
    bool chooses_bits = model != MODEL_RANDOM && model != MODEL_ZERO;
    for (uint64_t bit = 0; chooses_bits && bit < injection->before.size * CHAR_BIT; bit++)
        if (value_has_bit(&injection->before, bit) != value_has_bit(&injection->after, bit))
            count(tally, BY_BIT, say_number(bit).text, trial->outcome);
}

uint64_t group_faults(const struct group *group) {
    uint64_t faults = 0;
    for (size_t outcome = 0; outcome < OUTCOME_MISSED; outcome++)
        faults += group->counts[outcome];
    return faults;
}

static int compare_names(const void *left, const void *right) {
    return strverscmp(((const struct group *)left)->name, ((const struct group *)right)->name);
}

static int compare_harm(const void *left, const void *right) {
    const struct group *a = left;
    const struct group *b = right;
    int order = COMPARE(group_faults(b) - b->counts[OUTCOME_MASKED],
                        group_faults(a) - a->counts[OUTCOME_MASKED]);
    order = order ? order : COMPARE(group_faults(b), group_faults(a));
    return order ? order : compare_names(left, right);
}

void tally_sort(struct tally *tally) {
    for (size_t grouping = 0; grouping < GROUPINGS; grouping++)
        VECTOR_SORT(&tally->groups[grouping], grouping == BY_BIT ? compare_names : compare_harm);
}

struct rate group_rate(const struct group *group, enum outcome outcome) {
    double runs = (double)group_faults(group);
    if (runs == 0)
        return (struct rate){0, 0, 1};
    double share = (double)group->counts[outcome] / runs;
    double pull = Z_95 * Z_95 / runs;
    double centre = (share + pull / 2) / (1 + pull);
    double reach = Z_95 * sqrt((share * (1 - share) + pull / 4) / runs) / (1 + pull);
    return (struct rate){share, fmax(centre - reach, 0), fmin(centre + reach, 1)};
}

void tally_free(struct tally *tally) {
    for (size_t grouping = 0; grouping < GROUPINGS; grouping++) {
        pool_free(&tally->names[grouping]);
        VECTOR_FREE(&tally->groups[grouping]);
    }
}
