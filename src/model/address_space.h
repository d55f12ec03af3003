/* Which code was loaded where, and when. A zeroed address space is empty. */
#pragma once

#include "model/event.h"

/* One file at one place, however often it was loaded there. */
struct segment {
    struct segment_key {
        uint64_t address, size, path_id;
    } key;
    const char *path;
    struct span module; /* the base name of the path */
    VECTOR(struct interval) lifetimes;
    uint64_t reach; /* the highest end among this and the segments sorted before it */
};

struct address_space {
    struct pool paths, segments;
    VECTOR(struct segment *) by_address;
};

/* Finds or adds a segment. NULL if there is no memory, or if MAX_SEGMENTS are known already. */
struct segment *address_space_segment(struct address_space *space, struct span path,
                                      uint64_t address, uint64_t size);

bool segment_is_loaded(const struct segment *segment);

/* A load with an UNKNOWN time counts from the start, and an unload with one is ignored. */
void segment_load(struct segment *segment, uint64_t time_ns);
void segment_unload(struct segment *segment, uint64_t time_ns);

/* Another segment that is loaded now and shares an address with this one, or NULL. */
const struct segment *address_space_overlap(const struct address_space *space,
                                            const struct segment *segment);

/*
 * The segment that an address belongs to at a time, or NULL if none does or several might.
 * A `module` that is not NULL rules out the others. `valid` shrinks to when the answer holds.
 */
const struct segment *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time_ns, const char *module,
                                         struct interval *valid);

void address_space_free(struct address_space *space);
