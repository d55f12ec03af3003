#include "record/native/code_map.h"

#define DISTRUST_NS (100 * NS_PER_MS)

struct look look_at(struct code_store *store, struct code_map *map, pid_t tid, uint64_t time_ns) {
    map->looks++;
    return (struct look){store, map, tid, time_ns};
}

static void announce(const struct look *look, struct entry change) {
    change.who = look->map->owner;
    change.time_ns = look->map->changed_ns = MAX(look->map->changed_ns, look->time_ns);
    journal_add(look->store->journal, change);
}

static void announce_code(const struct look *look, uint16_t type, const struct code *code) {
    if (code->path)
        announce(look, (struct entry){.type = type, .code = code});
}

static bool is_still_there(const struct look *look, struct region *region) {
    if (region->checked_in != look->map->looks && region->header_address) {
        if (header_hash(look->tid, region->header_address) != region->header_hash ||
            (region->code->image && !image_is_intact(region->code->image)))
            return false;
    }
    region->checked_in = look->map->looks;
    return true;
}

static struct region *region_at(const struct code_map *map, uint64_t address) {
    size_t count = VECTOR_COUNT_UP_TO(&map->regions, address);
    struct region *region = count ? &map->regions.items[count - 1] : NULL;
    return region && address - region->address < region->code->size ? region : NULL;
}

static struct region *same_region(const struct look *look, const struct mapped_code *row) {
    struct region *region = region_at(look->map, row->address);
    return region && region->address == row->address && region->code->size == row->size &&
                   region->code->offset == row->offset && region->inode == row->inode &&
                   is_still_there(look, region)
               ? region
               : NULL;
}

static struct region new_region(const struct look *look, const struct mapped_code *row) {
    struct code_store *store = look->store;
    struct code code = {.address = row->address, .size = row->size, .offset = row->offset};
    struct region region = {row->address, .inode = row->inode, .checked_in = look->map->looks};
    if (row->has_file) {
        region.header_address = row->inode ? row->header.from : 0;
        region.header_hash = header_hash(look->tid, region.header_address);
        struct build_id id = maps_build_id(look->tid, row);
        code.path = pool_add_text(&store->texts, span_of(row->path));
        code.build_id = pool_add_text(&store->texts, span_of(id.text));
        code.image = images_find(&store->images, look->tid, row, &id);
    }
    if (code.image && !image_bias(code.image->elf, row, &code.bias))
        code.image = NULL;
    region.code = pool_add(&store->codes, &code, sizeof code, 0);
    return region;
}

void code_map_read(const struct look *look) {
    struct code_map *map = look->map;
    struct code_list rows = {0};
    struct code_map next = {0};
    map->read_in = map->looks;
    maps_read(look->tid, true, &rows);
    VECTOR_EACH (row, &rows.items) {
        const struct region *known = same_region(look, row);
        struct region region = known ? *known : new_region(look, row);
        if (region.code)
            VECTOR_PUSH(&next.regions, region);
    }
    code_list_free(&rows);
    if (!next.regions.count) /* it has ended */
        return;
    VECTOR_EACH (old, &map->regions) {
        const struct region *now = region_at(&next, old->address);
        if (!now || now->code != old->code)
            announce_code(look, TRACEMILL_UNLOAD, old->code);
    }
    VECTOR_EACH (now, &next.regions) {
        const struct region *old = region_at(map, now->address);
        if (!old || old->code != now->code)
            announce_code(look, TRACEMILL_LOAD, now->code);
    }
    VECTOR_FREE(&map->regions);
    map->regions = next.regions;
}

/* A process that has just ended has no memory to check, so what it last had stands. */
const struct code *look_up(const struct look *look, uint64_t address, bool is_sure) {
    struct code_map *map = look->map;
    struct region *region = region_at(map, address);
    if (map->read_in == map->looks || (region && is_still_there(look, region)))
        return region ? region->code : NULL;
    if (!region && !is_sure && clock_now() < map->distrusts_until_ns)
        return NULL;
    code_map_read(look);
    region = region_at(map, address);
    if (!region)
        map->distrusts_until_ns = clock_now() + DISTRUST_NS;
    return region ? region->code : NULL;
}

void code_map_exec(const struct look *look) {
    VECTOR_EACH (region, &look->map->regions)
        announce_code(look, TRACEMILL_UNLOAD, region->code);
    look->map->regions.count = 0;
    look->map->distrusts_until_ns = 0;
    announce(look, (struct entry){.type = TRACEMILL_EXEC});
}

void code_map_fork(const struct look *child, const struct code_map *parent) {
    VECTOR_EACH (region, &parent->regions) {
        struct region copy = *region;
        copy.checked_in = 0;
        VECTOR_PUSH(&child->map->regions, copy);
    }
    child->map->changed_ns = parent->changed_ns;
    announce(child, (struct entry){.type = TRACEMILL_FORK, .number = parent->owner.pid});
}

void code_store_free(struct code_store *store) {
    images_free(&store->images);
    pool_free(&store->codes);
    pool_free(&store->texts);
}
