/* Which code was loaded where, and when. A zeroed address space is empty. */
#pragma once

#include "model/event.h"

/* One mapping, however often it was loaded. */
struct segment {
    const struct mapping *mapping;
    uint64_t from, to;
    VECTOR(struct interval) lifetimes;

    /* Its place in an AA tree of all segments, by address and then by arrival. */
    struct segment *parent, *lower, *higher;
    unsigned level;
    uint64_t reach; /* the highest end among the loaded ones of its subtree */
};

typedef VECTOR(struct segment *) segment_list;

struct address_space {
    struct pool segments;
    struct segment *root;
    segment_list by_address;       /* those that were loaded at the last address_space_list() */
    struct space_history *history; /* made by a lookup, and dropped by a change */
    bool is_exact; /* each load and unload is known, so an address means nothing outside them */
};

/*
 * Finds or adds the segment of a mapping, which must outlive the space. NULL for NULL, and if there
 * is no memory.
 */
struct segment *address_space_segment(struct address_space *space, const struct mapping *mapping);

static inline const char *segment_name(const struct segment *segment) {
    const struct module *module = segment->mapping->module;
    return module && module->name ? module->name : "";
}

bool segment_is_loaded(const struct segment *segment);

/* A load with an UNKNOWN time counts from the start, and an unload with one is ignored. */
void address_space_load(struct address_space *space, struct segment *segment, uint64_t time_ns);
void address_space_unload(struct address_space *space, struct segment *segment, uint64_t time_ns);

/* Of those that are loaded now and hold the address, the one after `previous`, or the first. */
struct segment *address_space_holder(const struct address_space *space, uint64_t address,
                                     const struct segment *previous);

/* The only one of those, or NULL. */
struct segment *address_space_sole_holder(const struct address_space *space, uint64_t address);

/* Another segment that is loaded now and shares an address with this one, or NULL. */
struct segment *address_space_overlap(const struct address_space *space,
                                      const struct segment *segment);

/* Fills `by_address` anew, and returns it. */
const segment_list *address_space_list(struct address_space *space);

void address_space_free(struct address_space *space);

/* The rest is in address_space_history.c. */

/*
 * The segment that an address belongs to at a time, or NULL if none does or several might.
 * A `module` that is not NULL rules out those of other names. `valid` shrinks to when the answer
 * holds, which for an UNKNOWN time may be from UNKNOWN on.
 *
 * The first lookup after a change indexes all that has happened, so the two must not take turns.
 */
const struct segment *address_space_find(struct address_space *space, uint64_t address,
                                         uint64_t time_ns, const char *module,
                                         struct interval *valid);

void address_space_drop_history(struct address_space *space);
