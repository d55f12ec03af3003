/* The registers that `info all-registers` shows, kept up by asking only for those that changed. */
#pragma once

#include "base/ranking.h"
#include "live/gdb/target.h"

struct listed_register {
    const char *name;
    struct buffer value;
    bool is_integer;
    uint64_t changed_in; /* the last update in which it did */
};

/* A zeroed listing is empty. It serves one thread. */
struct register_listing {
    struct pool names;
    VECTOR(struct listed_register) all; /* in GDB's order, which is also that of `names` */
    id_list by_number;                  /* a place in that from 1, or 0 for a part of another */
    struct buffer integers, others;     /* that changed: by their numbers, and by their names */
    uint64_t updates;
};

void register_listing_update(struct register_listing *listing, struct target *target,
                             uint64_t thread);

void register_listing_free(struct register_listing *listing);
