/* Which code was loaded where, and when. A zeroed address space is empty. */
#pragma once

#include "model/event.h"

/* One mapping, however often it was loaded. */
struct segment {
    const struct mapping *mapping;
    uint64_t from, to;
    VECTOR(struct interval) lifetimes;
    uint64_t reach; /* the highest end among this and the segments sorted before it */
};

struct address_space {
    struct pool segments;
    VECTOR(struct segment *) by_address;
    bool is_exact; /* each load and unload is known, so an address means nothing outside them */
};

/*
 * Finds or adds the segment of a mapping, which must outlive the space. NULL for NULL, if there is
 * no memory, or if MAX_SEGMENTS are known already.
 */
struct segment *address_space_segment(struct address_space *space, const struct mapping *mapping);

static inline const char *segment_name(const struct segment *segment) {
    const struct module *module = segment->mapping->module;
    return module && module->name ? module->name : "";
}

bool segment_is_loaded(const struct segment *segment);

/* A load with an UNKNOWN time counts from the start, and an unload with one is ignored. */
void segment_load(struct segment *segment, uint64_t time_ns);
void segment_unload(struct segment *segment, uint64_t time_ns);

/* Another segment that is loaded now and shares an address with this one, or NULL. */
struct segment *address_space_overlap(const struct address_space *space,
                                      const struct segment *segment);

/*
 * The segment that an address belongs to at a time, or NULL if none does or several might.
 * A `module` that is not NULL rules out those of other names. `valid` shrinks to when the answer
 * holds.
 */
const struct segment *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time_ns, const char *module,
                                         struct interval *valid);

void address_space_free(struct address_space *space);
