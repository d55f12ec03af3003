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

static void count_address(struct tally *tally, uint64_t address) {
    struct address_count {
        uint64_t address, count;
    } *entry = POOL_ENTRY(&tally->by_address, struct address_count, address);
    if (entry && ++entry->count > tally->most_at_one_address)
        tally->most_at_one_address = entry->count;
}

void tally_add(struct tally *tally, const struct fault_row *row) {
    const struct injection *injection = &row->injection;
    const char *function = injection->position.function;
    tally->all.counts[row->outcome]++;
    if (row->outcome == OUTCOME_MISSED)
        return;
    count_address(tally, injection->position.address);
    count(tally, BY_FUNCTION, function[0] ? function : "[unknown]", row->outcome);
    if (injection->word.size)
        count(tally, BY_VARIABLE, injection->word.label, row->outcome);
    else
        count(tally, BY_REGISTER, injection->register_name, row->outcome);
    bool chooses_bits = row->model != MODEL_RANDOM && row->model != MODEL_ZERO;
    for (uint64_t bit = 0; chooses_bits && bit < injection->before.size * CHAR_BIT; bit++)
        if (value_has_bit(&injection->before, bit) != value_has_bit(&injection->after, bit))
            count(tally, BY_BIT, say_number(bit).text, row->outcome);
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

static struct rate rate_of(uint64_t part, uint64_t whole) {
    double runs = (double)whole;
    if (runs == 0)
        return (struct rate){0, 0, 1};
    double share = (double)part / runs;
    double pull = Z_95 * Z_95 / runs;
    double centre = (share + pull / 2) / (1 + pull);
    double reach = Z_95 * sqrt((share * (1 - share) + pull / 4) / runs) / (1 + pull);
    return (struct rate){share, fmax(centre - reach, 0), fmin(centre + reach, 1)};
}

struct rate group_rate(const struct group *group, enum outcome outcome) {
    return rate_of(group->counts[outcome], group_faults(group));
}

/* A loop may have only one load, or one result; but in the shortest, an instruction has a half. */
bool tally_is_clustered(const struct tally *tally, enum fault_site site, enum coverage coverage) {
    enum { FEWEST_FAULTS = 10 };
    const double most_share = 0.6;
    uint64_t faults = group_faults(&tally->all);
    return coverage == COVERAGE_PARTIAL ||
           (coverage == COVERAGE_TIMED && site != SITE_RESULT && site != SITE_ADDRESS &&
            faults >= FEWEST_FAULTS &&
            rate_of(tally->most_at_one_address, faults).low > most_share);
}

void tally_free(struct tally *tally) {
    pool_free(&tally->by_address);
    for (size_t grouping = 0; grouping < GROUPINGS; grouping++) {
        pool_free(&tally->names[grouping]);
        VECTOR_FREE(&tally->groups[grouping]);
    }
}
