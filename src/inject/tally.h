/* How often each outcome came: in all, and by function, register and bit. */
#pragma once

#include "base/pool.h"
#include "inject/trial.h"

enum grouping { BY_FUNCTION, BY_REGISTER, BY_BIT, GROUPINGS };

struct group {
    const char *name;
    uint64_t counts[OUTCOMES];
};

typedef VECTOR(struct group) group_list;

/* A zeroed tally is empty. */
struct tally {
    struct group all;
    struct pool names[GROUPINGS];
    group_list groups[GROUPINGS];
};

/* A share of the runs that had a fault, with its 95% interval by Wilson's method. */
struct rate {
    double share, low, high;
};

void tally_add(struct tally *tally, enum fault_model model, const struct trial *trial);

/* Once all are added: those with the most harm first, and bits in their own order. */
void tally_sort(struct tally *tally);

void tally_free(struct tally *tally);

uint64_t group_faults(const struct group *group);
struct rate group_rate(const struct group *group, enum outcome outcome);
