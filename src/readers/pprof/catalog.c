#include "readers/pprof/catalog.h"

#include "base/pprof_fields.h"
#include "model/label.h"

struct numbered {
    uint64_t id;
    struct span bytes;
};

static void file_by_id(struct pool *pool, struct span bytes) {
    uint64_t id = numbers_in(bytes).of[1];
    struct numbered *entry = POOL_ENTRY(pool, struct numbered, id);
    if (entry)
        entry->bytes = bytes;
}

static void take_comments(struct catalog *catalog, struct field field) {
    if (!field.has_bytes)
        VECTOR_PUSH(&catalog->comments, field.value);
    for (struct cursor packed = cursor_over(field.bytes);
         packed.rest.size && !packed.failed && !memory_has_failed();)
        VECTOR_PUSH(&catalog->comments, cursor_varint(&packed));
}

size_t catalog_read(struct catalog *catalog, struct span profile) {
    struct cursor message = cursor_over(profile);
    size_t whole = 0;
    for (struct field field; field_take(&message, &field);
         whole = profile.size - message.rest.size) {
        if (field.number == PROFILE_STRING)
            VECTOR_PUSH(&catalog->strings, field.bytes);
        else if (field.number == PROFILE_SAMPLE_TYPE && catalog->types.count <= MAX_VALUES)
            VECTOR_PUSH(&catalog->types, numbers_in(field.bytes));
        else if (field.number == PROFILE_MAPPING)
            file_by_id(&catalog->mappings, field.bytes);
        else if (field.number == PROFILE_LOCATION)
            file_by_id(&catalog->locations, field.bytes);
        else if (field.number == PROFILE_FUNCTION)
            file_by_id(&catalog->functions, field.bytes);
        else if (field.number == PROFILE_COMMENT)
            take_comments(catalog, field);
        else if (field.number == PROFILE_DEFAULT_TYPE)
            catalog->default_type = field.value;
        else if (field.number == PROFILE_DROP_FRAMES)
            catalog->drop_frames = field.value;
    }
    return whole;
}

struct span catalog_string(struct catalog *catalog, uint64_t index) {
    catalog->has_dangling |= index && index >= catalog->strings.count;
    return index < catalog->strings.count ? catalog->strings.items[index] : span_of("");
}

static const struct numbered *find(struct catalog *catalog, const struct pool *pool, uint64_t id) {
    const struct numbered *entry = id ? pool_find(pool, &id, sizeof id) : NULL;
    catalog->has_dangling |= id && !entry;
    return entry;
}

/* One that starts at 0 is a stand-in, and says nothing of where its code was. */
const struct mapping *catalog_mapping(struct catalog *catalog, struct tables *tables,
                                      const void *entry) {
    if (!entry)
        return NULL;
    struct numbers numbers = numbers_in(((const struct numbered *)entry)->bytes);
    const uint64_t *of = numbers.of;
    const struct module *module = tables_module(tables, catalog_string(catalog, of[MAPPING_FILE]),
                                                catalog_string(catalog, of[MAPPING_BUILD_ID]));
    bool is_placed = module && of[MAPPING_START] && of[MAPPING_LIMIT] > of[MAPPING_START];
    return tables_mapping(
        tables,
        (struct mapping){
            of[MAPPING_START], of[MAPPING_LIMIT] - of[MAPPING_START], of[MAPPING_OFFSET], module,
            is_placed ? MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE | MAPPING_HAS_OFFSET : 0});
}

/* An export gives a frame that has no name a label, which is undone here. */
static struct frame frame_of_line(struct catalog *catalog, struct tables *tables,
                                  struct frame frame, struct span bytes) {
    struct numbers line = numbers_in(bytes);
    const struct numbered *entry = find(catalog, &catalog->functions, line.of[LINE_FUNCTION]);
    struct numbers function = numbers_in(entry ? entry->bytes : span_of(""));
    struct span name = catalog_string(
        catalog, function.of[function.of[FUNCTION_NAME] ? FUNCTION_NAME : FUNCTION_SYSTEM_NAME]);
    struct buffer label = {0};
    if (!span_equal(name, frame_label(&frame, &label)))
        frame.function = tables_function(tables, name);
    buffer_free(&label);
    frame.file = tables_string(tables, catalog_string(catalog, function.of[FUNCTION_FILE]));
    frame.line = line.of[LINE_NUMBER] <= UINT32_MAX ? (uint32_t)line.of[LINE_NUMBER] : 0;
    return frame;
}

static const struct stack *read_location(struct catalog *catalog, struct tables *tables,
                                         struct span bytes) {
    struct numbers numbers = numbers_in(bytes);
    struct frame place = {.address = numbers.of[LOCATION_ADDRESS],
                          .flags = numbers.of[LOCATION_ADDRESS] ? FRAME_HAS_ADDRESS : 0};
    place.mapping = catalog_mapping(
        catalog, tables, find(catalog, &catalog->mappings, numbers.of[LOCATION_MAPPING]));
    VECTOR(struct span) lines = {0};
    struct cursor message = cursor_over(bytes);
    for (struct field field; field_take(&message, &field);)
        if (field.number == LOCATION_LINE && lines.count < MAX_STACK_DEPTH)
            VECTOR_PUSH(&lines, field.bytes);
    const struct stack *frames = lines.count ? NULL : tables_push(tables, &place, NULL);
    for (size_t i = lines.count; i--; place.flags |= FRAME_INLINED) {
        struct frame frame = frame_of_line(catalog, tables, place, lines.items[i]);
        frames = tables_push(tables, &frame, frames);
    }
    VECTOR_FREE(&lines);
    return frames;
}

const struct stack *catalog_frames(struct catalog *catalog, struct tables *tables,
                                   uint64_t location) {
    const struct numbered *entry = find(catalog, &catalog->locations, location);
    const struct stack **known = CACHED(&catalog->frames, tables, const struct stack *, entry);
    if (known && !*known)
        *known = read_location(catalog, tables, entry ? entry->bytes : span_of(""));
    return known ? *known : NULL;
}

void catalog_free(struct catalog *catalog) {
    VECTOR_FREE(&catalog->strings);
    VECTOR_FREE(&catalog->types);
    VECTOR_FREE(&catalog->comments);
    pool_free(&catalog->mappings);
    pool_free(&catalog->functions);
    pool_free(&catalog->locations);
    cache_free(&catalog->frames);
}
