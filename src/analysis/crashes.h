/* The crashes of a trace's inputs, grouped by the top of the program's own stack. */
#pragma once

#include "analysis/call_table.h"
#include "analysis/crash_site.h"
#include "analysis/summary.h"

struct signal_count {
    const char *name;
    size_t crashes;
};

struct crash_group {
    struct crash_site site;              /* as the first of its crashes has it */
    size_t crashes;                      /* a log may tell of several */
    id_list inputs;                      /* their numbers, from 0 */
    VECTOR(struct signal_count) signals; /* of the crashes that name one; the most frequent first */
};

/* Zeroed, they are none. */
struct crashes {
    VECTOR(struct crash_group) groups;
    id_list ranked; /* places in that, the largest first */
    size_t count, input_count;
};

/* The table must keep threads and states. Both must outlive the crashes. */
void crashes_build(struct crashes *crashes, const struct call_table *table,
                   const struct summary *summary);

static inline const struct crash_group *crash_ranked(const struct crashes *crashes, size_t rank) {
    return &crashes->groups.items[crashes->ranked.items[rank]];
}

void crashes_free(struct crashes *crashes);
