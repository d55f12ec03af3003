/* The copy of /proc/PID/maps that ends a profile of gperftools, and the frames that it places. */
#pragma once

#include "model/cache.h"
#include "model/source.h"

struct code_region {
    uint64_t address, size, offset;
    struct span path, build_id;
};

/* A zeroed map is empty. */
struct memory_map {
    VECTOR(struct code_region) regions; /* by address */
    size_t loads;                       /* of those, how many were added to a batch */
    struct arena texts;
    struct cache mappings; /* by the place of a region */
};

/* Lines that are no mapping of code are passed over. False if the map is over a limit. */
bool memory_map_read(struct memory_map *map, struct reader *reader, struct span text);

/* Adds the next region's load. False if all have theirs. */
bool memory_map_add_load(struct memory_map *map, struct batch *batch);

/* A frame at that address, in the module that was there. */
struct frame memory_map_frame(struct memory_map *map, struct tables *tables, uint64_t address);

void memory_map_free(struct memory_map *map);
