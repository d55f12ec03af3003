/* All of a profile but its samples. They refer to it by number, and it may come after them. */
#pragma once

#include "model/cache.h"
#include "model/source.h"
#include "readers/pprof/wire.h"

/* A zeroed catalog is empty. Its spans point into the profile. */
struct catalog {
    VECTOR(struct span) strings;
    VECTOR(struct numbers) types;
    VECTOR(uint64_t) comments;
    uint64_t default_type, drop_frames; /* strings, like the comments */
    struct pool mappings, functions, locations;
    struct cache frames;
    bool has_dangling; /* something referred to what is not there */
};

/* Returns how much of the profile is whole fields. */
size_t catalog_read(struct catalog *catalog, struct span profile);

struct span catalog_string(struct catalog *catalog, uint64_t index);

/* For an entry of `mappings`. */
const struct mapping *catalog_mapping(struct catalog *catalog, struct tables *tables,
                                      const void *entry);

/* A location's frames, with the inlined ones innermost. */
const struct stack *catalog_frames(struct catalog *catalog, struct tables *tables,
                                   uint64_t location);

void catalog_free(struct catalog *catalog);
