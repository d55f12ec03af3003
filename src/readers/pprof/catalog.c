#include "readers/pprof/catalog.h"

#include "base/pprof_fields.h"
#include "model/label.h"

struct misplaced {
    uint64_t id;
    size_t place;
};

static uint64_t id_of(struct span bytes) {
    struct cursor message = cursor_over(bytes);
    for (struct field field; field_take(&message, &field);)
        if (field.number == 1)
            return field.value;
    return 0;
}

static void file_by_id(struct numbered_messages *messages, struct span bytes) {
    uint64_t id = id_of(bytes);
    VECTOR_PUSH(&messages->all, bytes);
    struct misplaced *entry =
        id != messages->all.count ? POOL_ENTRY(&messages->misplaced, struct misplaced, id) : NULL;
    if (entry)
        entry->place = messages->all.count;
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
    for (struct field field; !memory_has_failed() && field_take(&message, &field);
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

/* Its place from 1, or 0. */
static size_t find(struct catalog *catalog, const struct numbered_messages *messages, uint64_t id) {
    const struct misplaced *entry = id ? pool_find(&messages->misplaced, &id, sizeof id) : NULL;
    if (entry)
        return entry->place;
    bool is_placed =
        id && id <= messages->all.count &&
        (!pool_count(&messages->misplaced) || id_of(messages->all.items[id - 1]) == id);
    catalog->has_dangling |= id && !is_placed;
    return is_placed ? (size_t)id : 0;
}

static struct span message_at(const struct numbered_messages *messages, size_t place) {
    return place ? messages->all.items[place - 1] : span_of("");
}

/* One that starts at 0 is a stand-in, and says nothing of where its code was. */
const struct mapping *catalog_mapping(struct catalog *catalog, struct tables *tables,
                                      size_t place) {
    struct known_mapping {
        const struct mapping *mapping;
        bool is_known;
    } *known = MEMO_AT(cache_memo(&catalog->of_mappings, tables), struct known_mapping, place);
    if (!known || known->is_known)
        return known ? known->mapping : NULL;
    struct numbers numbers = numbers_in(message_at(&catalog->mappings, place));
    const uint64_t *of = numbers.of;
    const struct module *module = tables_module(tables, catalog_string(catalog, of[MAPPING_FILE]),
                                                catalog_string(catalog, of[MAPPING_BUILD_ID]));
    bool is_placed = module && of[MAPPING_START] && of[MAPPING_LIMIT] > of[MAPPING_START];
    known->is_known = true;
    return known->mapping = tables_mapping(
               tables,
               (struct mapping){
                   of[MAPPING_START], of[MAPPING_LIMIT] - of[MAPPING_START], of[MAPPING_OFFSET],
                   module,
                   is_placed ? MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE | MAPPING_HAS_OFFSET : 0});
}

struct known_function {
    const char *name, *file;
    struct span text; /* of the name */
};

/* An export gives a frame that has no name a label, which is undone here. */
static struct frame frame_of_line(struct catalog *catalog, struct tables *tables,
                                  struct frame frame, struct span bytes) {
    struct numbers line = numbers_in(bytes);
    size_t place = find(catalog, &catalog->functions, line.of[LINE_FUNCTION]);
    struct known_function *known =
        MEMO_AT(cache_memo(&catalog->of_functions, tables), struct known_function, place);
    if (!known)
        return frame;
    if (!known->text.data) {
        struct numbers function = numbers_in(message_at(&catalog->functions, place));
        known->text = catalog_string(
            catalog,
            function.of[function.of[FUNCTION_NAME] ? FUNCTION_NAME : FUNCTION_SYSTEM_NAME]);
        known->file = tables_string(tables, catalog_string(catalog, function.of[FUNCTION_FILE]));
    }
    bool is_label = (span_starts(known->text, "[") || span_starts(known->text, "0x")) &&
                    span_equal(known->text, frame_label(&frame, &catalog->scratch));
    if (!is_label && !known->name)
        known->name = tables_function(tables, known->text);
    frame.function = is_label ? NULL : known->name;
    frame.file = known->file;
    frame.line = line.of[LINE_NUMBER] <= UINT32_MAX ? (uint32_t)line.of[LINE_NUMBER] : 0;
    return frame;
}

/* A part of the catalog's frames, innermost first. */
struct known_location {
    uint32_t first, count;
};

static struct known_location read_location(struct catalog *catalog, struct tables *tables,
                                           struct span bytes) {
    struct frame place = {0};
    size_t lines = 0;
    struct cursor message = cursor_over(bytes);
    for (struct field field; field_take(&message, &field);) {
        lines += field.number == LOCATION_LINE;
        if (field.number == LOCATION_ADDRESS)
            place.address = field.value;
        else if (field.number == LOCATION_MAPPING)
            place.mapping =
                catalog_mapping(catalog, tables, find(catalog, &catalog->mappings, field.value));
    }
    place.flags = place.address ? FRAME_HAS_ADDRESS : 0;
    struct known_location location = {(uint32_t)catalog->frames.count,
                                      (uint32_t)MIN(MAX(lines, 1), MAX_STACK_DEPTH + 1)};
    if (!lines)
        VECTOR_PUSH(&catalog->frames, tables_frame(tables, &place));
    message = cursor_over(bytes);
    size_t left = lines ? location.count : 0;
    for (struct field field; left && !memory_has_failed() && field_take(&message, &field);) {
        if (field.number != LOCATION_LINE)
            continue;
        struct frame frame = frame_of_line(catalog, tables, place, field.bytes);
        frame.flags |= --left ? FRAME_INLINED : 0;
        VECTOR_PUSH(&catalog->frames,
                    (lines > 1 ? tables_frame : tables_new_frame)(tables, &frame));
    }
    return memory_has_failed() ? (struct known_location){0} : location;
}

static const struct stack *push_frames(struct catalog *catalog, struct tables *tables, size_t place,
                                       const struct stack *callers) {
    struct known_location *known =
        MEMO_AT(&catalog->of_locations.by_number, struct known_location, place);
    if (known && !known->count)
        *known = read_location(catalog, tables, message_at(&catalog->locations, place));
    if (!known || !known->count)
        return NULL;
    catalog->inlined_frames += known->count - 1;
    for (size_t i = known->count; i-- && !memory_has_failed();)
        callers = tables_new_stack(tables, catalog->frames.items[known->first + i], callers);
    return callers;
}

const struct stack *catalog_push(struct catalog *catalog, struct tables *tables, uint64_t location,
                                 const struct stack *callers) {
    if (cache_is_stale(&catalog->of_locations, tables)) {
        cache_follow(&catalog->of_locations, tables);
        pair_table_free(&catalog->calls);
        catalog->frames.count = catalog->stacks.count = 0;
    }
    size_t place = find(catalog, &catalog->locations, location);
    uint32_t call = pair_add(&catalog->calls, pool_id(callers), (uint32_t)place);
    if (call > catalog->stacks.count)
        VECTOR_PUSH(&catalog->stacks, push_frames(catalog, tables, place, callers));
    return call && call <= catalog->stacks.count ? catalog->stacks.items[call - 1] : NULL;
}

static void messages_free(struct numbered_messages *messages) {
    VECTOR_FREE(&messages->all);
    pool_free(&messages->misplaced);
}

void catalog_free(struct catalog *catalog) {
    VECTOR_FREE(&catalog->strings);
    VECTOR_FREE(&catalog->types);
    VECTOR_FREE(&catalog->comments);
    messages_free(&catalog->mappings);
    messages_free(&catalog->functions);
    messages_free(&catalog->locations);
    cache_free(&catalog->of_mappings);
    cache_free(&catalog->of_functions);
    cache_free(&catalog->of_locations);
    pair_table_free(&catalog->calls);
    VECTOR_FREE(&catalog->stacks);
    VECTOR_FREE(&catalog->frames);
    buffer_free(&catalog->scratch);
}
