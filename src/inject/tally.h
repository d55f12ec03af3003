/* How often each outcome came: in all, and by function, register, variable and bit. */
#pragma once

#include "base/pool.h"
#include "inject/table.h"

enum grouping { BY_FUNCTION, BY_REGISTER, BY_VARIABLE, BY_BIT, GROUPINGS };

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
    struct pool by_address;
    uint64_t most_at_one_address;
};

/* A share of the runs that had a fault, with its 95% interval by Wilson's method. */
struct rate {
    double share, low, high;
};

void tally_add(struct tally *tally, const struct fault_row *row);

/* Whether the faults stand for too little of the run for an interval to mean anything. */
bool tally_is_clustered(const struct tally *tally, enum fault_site site, enum coverage coverage);

/* Once all are added: those with the most harm first, and bits in their own order. */
void tally_sort(struct tally *tally);

void tally_free(struct tally *tally);

uint64_t group_faults(const struct group *group);
struct rate group_rate(const struct group *group, enum outcome outcome);
