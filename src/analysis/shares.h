/* How the share of each function changed between two profiles, and whether chance explains it. */
#pragma once

#include "analysis/functions.h"

enum side { BEFORE, AFTER, SIDES };

/* Functions are matched by name, since the module may be another build's; namesakes by file too. */
struct share_change {
    struct change_key {
        const char *name;
        const char
            *label; /* differs from the name only for one of several functions of that name */
    } key;
    uint64_t self[SIDES], total[SIDES];
    double self_points, total_points; /* the change, in percentage points */
    bool self_is_real, total_is_real;
    size_t counted_row;
};

/* A zeroed comparison is empty. */
struct share_comparison {
    struct pool names, changes, shared_names;
    uint64_t totals[SIDES];
    struct ranking ranked; /* real changes first, then by size */
};

/* Only counts of samples can be told from noise; with any other measure no change is "real". */
void shares_compare(struct share_comparison *comparison, struct profile profiles[SIDES]);
void shares_free(struct share_comparison *comparison);
