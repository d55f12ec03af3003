#include "live/native/code_map.h"

#include "base/units.h"
#include "model/event.h"

#define DISTRUST_NS (100 * NS_PER_MS)

struct map_view code_map_view(struct code_store *store, struct code_map *map, pid_t tid,
                              uint64_t time_ns) {
    map->views++;
    return (struct map_view){store, map, tid, time_ns};
}

static void report(const struct map_view *view, struct map_change change) {
    change.pid = view->map->pid;
    change.time_ns = view->map->changed_ns = MAX(view->map->changed_ns, view->time_ns);
    if (view->store->report)
        view->store->report(view->store->context, &change);
}

static void report_code(const struct map_view *view, uint16_t type, const struct code *code) {
    if (code->path)
        report(view, (struct map_change){.type = type, .code = code});
}

/* Memory that cannot be read is of a process that has just ended, or else was unmapped. */
static bool is_still_there(const struct map_view *view, struct region *region, bool is_mapped) {
    if (region->checked_in != view->map->views && region->header_address) {
        uint64_t hash = view->map->is_told ? region->header_hash
                                           : header_hash(view->tid, region->header_address);
        if (hash != region->header_hash && (hash || !is_mapped))
            return false;
        if (region->code->image && !image_is_intact(region->code->image))
            return false;
    }
    region->checked_in = view->map->views;
    return true;
}

static struct region *region_at(const struct code_map *map, uint64_t address) {
    size_t count = VECTOR_COUNT_UP_TO(&map->regions, address);
    struct region *region = count ? &map->regions.items[count - 1] : NULL;
    return region && address - region->address < region->code->size ? region : NULL;
}

bool code_map_knows(const struct code_map *map, uint64_t address) {
    return region_at(map, address);
}

static struct region *same_region(const struct map_view *view, const struct mapped_code *row) {
    struct region *region = region_at(view->map, row->address);
    return region && region->address == row->address && region->code->size == row->size &&
                   region->code->offset == row->offset && region->inode == row->inode &&
                   is_still_there(view, region, true)
               ? region
               : NULL;
}

/* The image is looked for unless it is given. */
static struct region new_region(const struct map_view *view, const struct mapped_code *row,
                                struct image *image) {
    struct code_store *store = view->store;
    struct code code = {.address = row->address, .size = row->size, .offset = row->offset};
    struct region region = {row->address, .inode = row->inode, .checked_in = view->map->views};
    if (row->has_file) {
        region.header_address = row->inode ? row->header.from : 0;
        region.header_hash = image ? 0 : header_hash(view->tid, region.header_address);
        struct build_id id = image ? image->build_id : maps_build_id(view->tid, row);
        code.path = pool_add_text(&store->texts, span_of(row->path));
        code.build_id = pool_add_text(&store->texts, span_of(id.text));
        code.image = image ? image : images_find(&store->images, view->tid, row, &id);
    }
    if (code.image &&
        elf_mapping_bias(code.image->elf, row->address, row->size, row->offset, &code.unwind.bias))
        code.unwind.rules = &code.image->rules;
    else
        code.image = NULL;
    region.code = pool_add(&store->codes, &code, sizeof code, 0);
    return region;
}

void code_map_read(const struct map_view *view) {
    struct code_map *map = view->map;
    struct code_list rows = {0};
    struct code_map next = {0};
    map->read_in = map->views;
    maps_read(view->tid, true, &rows);
    VECTOR_EACH (row, &rows.items) {
        const struct region *known = same_region(view, row);
        struct region region = known ? *known : new_region(view, row, NULL);
        if (region.code)
            VECTOR_PUSH(&next.regions, region);
    }
    code_list_free(&rows);
    if (!next.regions.count) /* it has ended */
        return;
    VECTOR_EACH (old, &map->regions) {
        const struct region *now = region_at(&next, old->address);
        if (!now || now->code != old->code)
            report_code(view, TRACEMILL_UNLOAD, old->code);
    }
    VECTOR_EACH (now, &next.regions) {
        const struct region *old = region_at(map, now->address);
        if (!old || old->code != now->code)
            report_code(view, TRACEMILL_LOAD, now->code);
    }
    VECTOR_FREE(&map->regions);
    map->regions = next.regions;
}

static bool overlaps(const struct region *region, const struct mapped_code *row) {
    return region->address < row->address + row->size &&
           row->address < region->address + region->code->size;
}

bool code_map_replaces(const struct code_map *map, const struct mapped_code *row) {
    VECTOR_EACH (region, &map->regions) {
        if (region->code->path && overlaps(region, row))
            return true;
    }
    return false;
}

/* A compiler may change the protection of its pages all the time, so such code only ever grows. */
static struct mapped_code joined_with_generated(const struct code_map *map,
                                                struct mapped_code row) {
    VECTOR_EACH (region, &map->regions) {
        if (row.has_file || region->code->path || !overlaps(region, &row))
            continue;
        uint64_t end = MAX(row.address + row.size, region->address + region->code->size);
        row.address = MIN(row.address, region->address);
        row.size = end - row.address;
    }
    return row;
}

static void put_region(const struct map_view *view, const struct mapped_code *row,
                       struct region added) {
    struct code_map *map = view->map;
    size_t kept = 0;
    VECTOR_EACH (region, &map->regions) {
        if (overlaps(region, row))
            report_code(view, TRACEMILL_UNLOAD, region->code);
        else
            map->regions.items[kept++] = *region;
    }
    map->regions.count = kept;
    if (!added.code || !VECTOR_RESERVE(&map->regions, kept + 1))
        return;
    size_t at = VECTOR_COUNT_UP_TO(&map->regions, added.address);
    memmove(map->regions.items + at + 1, map->regions.items + at, (kept - at) * sizeof added);
    map->regions.items[at] = added;
    map->regions.count++;
    report_code(view, TRACEMILL_LOAD, added.code);
}

/* The process may have ended or moved on since, so its memory is the last place to look. */
void code_map_add(const struct map_view *view, const struct mapped_code *told) {
    struct code_store *store = view->store;
    struct mapped_code row = joined_with_generated(view->map, *told);
    if (same_region(view, &row))
        return;
    bool is_vdso = row.has_file && !row.inode;
    bool is_64_bit = row.address > UINT32_MAX;
    struct image *image = row.inode ? images_find_inode(&store->images, view->tid, &row)
                          : is_vdso && is_64_bit ? store->vdso
                                                 : NULL;
    if (row.inode && !image) {
        code_map_read(view);
        if (same_region(view, &row))
            return;
        row.is_deleted = true;
    }
    struct region added = new_region(view, &row, image);
    if (is_vdso && is_64_bit && added.code)
        store->vdso = added.code->image;
    put_region(view, &row, added);
}

/* A process that has just ended has no memory to check, so what it last had stands. */
const struct code *code_at(const struct map_view *view, uint64_t address, bool is_certain) {
    struct code_map *map = view->map;
    struct region *region = region_at(map, address);
    if (map->read_in == map->views || (region && is_still_there(view, region, false)))
        return region ? region->code : NULL;
    if (!region && !is_certain && (map->is_told || clock_now() < map->distrusts_until_ns))
        return NULL;
    code_map_read(view);
    region = region_at(map, address);
    if (!region)
        map->distrusts_until_ns = clock_now() + DISTRUST_NS;
    return region ? region->code : NULL;
}

void code_map_exec(const struct map_view *view) {
    VECTOR_EACH (region, &view->map->regions)
        report_code(view, TRACEMILL_UNLOAD, region->code);
    view->map->regions.count = 0;
    view->map->distrusts_until_ns = 0;
    report(view, (struct map_change){.type = TRACEMILL_EXEC});
}

void code_map_fork(const struct map_view *child, const struct code_map *parent) {
    VECTOR_EACH (region, &parent->regions) {
        struct region copy = *region;
        copy.checked_in = 0;
        VECTOR_PUSH(&child->map->regions, copy);
    }
    child->map->changed_ns = parent->changed_ns;
    report(child, (struct map_change){.type = TRACEMILL_FORK, .parent_pid = parent->pid});
}

void code_store_free(struct code_store *store) {
    images_free(&store->images);
    pool_free(&store->codes);
    pool_free(&store->texts);
}
