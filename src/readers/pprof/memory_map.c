#include "readers/pprof/memory_map.h"

#include "readers/pprof/older.h"

static bool take_hex(struct span *text, uint64_t *value) {
    return span_take_address(text, value) || span_take_hex(text, value);
}

/* "r-xp 00001000 fe:01 1234   /usr/bin/true" */
static bool parse_kernel_row(struct span text, struct code_region *region) {
    uint64_t inode = 0;
    bool is_code = span_contains(span_take_word(&text), "x");
    if (!is_code || !span_to_hex(span_take_word(&text), &region->offset) ||
        !span_contains(span_take_word(&text), ":") ||
        !span_to_decimal(span_take_word(&text), &inode))
        return false;
    span_take_suffix(&text, " (deleted)");
    region->path = text;
    return true;
}

/* "/usr/bin/true (@1000) 4f2a9c", where the offset and the build ID may be lacking. */
static bool parse_brief_row(struct span text, struct code_region *region) {
    region->path = span_take_word(&text);
    if (span_take(&text, "(@") && !(span_take_hex(&text, &region->offset) && span_take(&text, ")")))
        return false;
    region->build_id = span_take_word(&text);
    return true;
}

static bool parse_row(struct span line, struct code_region *region) {
    uint64_t end = 0;
    *region = (struct code_region){0};
    if (!take_hex(&line, &region->address) || !span_take(&line, "-") || !take_hex(&line, &end) ||
        end <= region->address)
        return false;
    region->size = end - region->address;
    return (span_take(&line, ":") ? parse_brief_row : parse_kernel_row)(line, region) &&
           region->path.size;
}

static int compare_regions(const void *first, const void *second) {
    return COMPARE(((const struct code_region *)first)->address,
                   ((const struct code_region *)second)->address);
}

bool memory_map_read(struct memory_map *map, struct reader *reader, struct span text) {
    enum { LONGEST_BUILD = 256 };
    struct buffer scratch = {0};
    struct buffer build = {0}; /* what "$build" stands for */
    struct buffer path = {0};
    if (text.size && !span_ends(text, "\n") && !span_ends(text, "\r"))
        remark_on_ending(reader);
    for (struct span line;
         map->regions.count <= MAX_SEGMENTS && lines_take(&text, &scratch, &line);) {
        struct code_region region;
        span_take_blanks(&line);
        if (span_take(&line, "build=") && line.size <= LONGEST_BUILD)
            buffer_set(&build, line);
        if (!parse_row(line, &region))
            continue;
        path.size = 0;
        if (build.size && span_take(&region.path, "$build"))
            buffer_add_span(&path, buffer_span(&build));
        buffer_add_span(&path, span_first(region.path, MAX_NAME_BYTES));
        region.path = arena_keep(&map->texts, buffer_span(&path));
        region.build_id = arena_keep(&map->texts, region.build_id);
        VECTOR_PUSH(&map->regions, region);
    }
    buffer_free(&scratch);
    buffer_free(&build);
    buffer_free(&path);
    VECTOR_SORT(&map->regions, compare_regions);
    return map->regions.count <= MAX_SEGMENTS ||
           reader_refuse(reader, "mappings in a profile", MAX_SEGMENTS);
}

static const struct mapping *mapping_at(struct memory_map *map, struct tables *tables,
                                        size_t place) {
    const struct code_region *region = &map->regions.items[place];
    const struct mapping **known =
        MEMO_AT(cache_memo(&map->mappings, tables), const struct mapping *, place);
    if (known && !*known)
        *known = tables_mapping(
            tables, (struct mapping){region->address, region->size, region->offset,
                                     tables_module(tables, region->path, region->build_id),
                                     MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE | MAPPING_HAS_OFFSET});
    return known ? *known : NULL;
}

bool memory_map_add_load(struct memory_map *map, struct batch *batch) {
    if (map->loads == map->regions.count)
        return false;
    struct detail load = {.type = TRACEMILL_LOAD,
                          .mapping = mapping_at(map, batch->tables, map->loads++)};
    if (load.mapping)
        batch_add(batch, &load, UNKNOWN);
    return true;
}

struct frame memory_map_frame(struct memory_map *map, struct tables *tables, uint64_t address) {
    size_t below = VECTOR_COUNT_UP_TO(&map->regions, address);
    const struct code_region *region = below ? &map->regions.items[below - 1] : NULL;
    bool is_inside = region && address - region->address < region->size;
    return (struct frame){.address = address,
                          .mapping = is_inside ? mapping_at(map, tables, below - 1) : NULL,
                          .flags = FRAME_HAS_ADDRESS};
}

void memory_map_free(struct memory_map *map) {
    VECTOR_FREE(&map->regions);
    arena_free(&map->texts);
    cache_free(&map->mappings);
}
