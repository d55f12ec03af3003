/* All of a profile but its samples. They refer to it by number, and it may come after them. */
#pragma once

#include "base/pair_table.h"
#include "model/cache.h"
#include "model/source.h"
#include "readers/pprof/wire.h"

/* Messages that have an id. It is as a rule their place from 1, and the others are hashed. */
struct numbered_messages {
    VECTOR(struct span) all;
    struct pool misplaced;
};

/* A zeroed catalog is empty. Its spans point into the profile. */
struct catalog {
    VECTOR(struct span) strings;
    VECTOR(struct numbers) types;
    VECTOR(uint64_t) comments;
    uint64_t default_type, drop_frames; /* strings, like the comments */
    struct numbered_messages mappings, functions, locations;
    bool has_dangling; /* something referred to what is not there */

    /* Each part is worked out once, until the tables restart. */
    struct cache of_mappings, of_functions, of_locations;
    struct pair_table calls;             /* a stack, and a location on it */
    VECTOR(const struct stack *) stacks; /* that those give */
    VECTOR(const struct frame *) frames; /* of the locations */
    uint64_t inlined_frames;             /* that were put on stacks, in all */
    struct buffer scratch;
};

/* Returns how much of the profile is whole fields. */
size_t catalog_read(struct catalog *catalog, struct span profile);

struct span catalog_string(struct catalog *catalog, uint64_t index);

/* By its place, from 1. NULL for 0. */
const struct mapping *catalog_mapping(struct catalog *catalog, struct tables *tables, size_t place);

/* Puts a location's frames on a stack. NULL if there is no memory. */
const struct stack *catalog_push(struct catalog *catalog, struct tables *tables, uint64_t location,
                                 const struct stack *callers);

void catalog_free(struct catalog *catalog);
