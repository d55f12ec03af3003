/* The new entries of the tables, which come first in an events block of either version. */
#include "tmill/decoder.h"

static bool going(const struct decoder *decoder, enum column column) {
    return decoder->columns[column].rest.size && !decoder->malformed &&
           decoder->weight <= MAX_TABLE_WEIGHT;
}

static uint64_t take(struct decoder *decoder, enum column column) {
    return decoder_take(decoder, column, UINT64_MAX);
}

static uint64_t take_difference(struct decoder *decoder, enum column column, uint64_t *previous) {
    return *previous += unzigzag(take(decoder, column));
}

static const void *take_link(struct decoder *decoder, enum column column, enum table table) {
    uint64_t link = decoder_take(decoder, column, UINT32_MAX);
    uint64_t *highest = &decoder->prediction.highest_link[column];
    if (!link)
        return NULL;
    uint64_t id = link % 2 ? *highest + (link + 1) / 2 : link / 2;
    if (id > decoder->entries[table].count) {
        decoder->malformed = true;
        return NULL;
    }
    *highest = MAX(*highest, id);
    return decoder->entries[table].items[id - 1];
}

static void define(struct decoder *decoder, enum table table, const void *entry) {
    decoder->weight += ENTRY_WEIGHT;
    decoder->malformed |= !entry;
    VECTOR_PUSH(&decoder->entries[table], entry);
}

static void read_string(struct decoder *decoder) {
    uint64_t size = decoder_take(decoder, COLUMN_STRING_SIZE, MAX_BLOCK_BYTES);
    struct span text = cursor_bytes(&decoder->columns[COLUMN_STRING_BYTES], size);
    decoder->weight += text.size;
    define(decoder, TABLE_STRINGS, tables_value(decoder->tables, text));
}

static void read_list(struct decoder *decoder) {
    uint64_t size =
        decoder_take(decoder, COLUMN_LIST_SIZE, decoder->columns[COLUMN_LIST_ITEM].rest.size);
    decoder->weight += size * ITEM_WEIGHT;
    decoder->items.count = 0;
    for (uint64_t i = 0; i < size && going(decoder, COLUMN_LIST_ITEM); i++) {
        const char *value = take_link(decoder, COLUMN_LIST_ITEM, TABLE_STRINGS);
        decoder->malformed |= !value;
        VECTOR_PUSH(&decoder->items, value);
    }
    decoder->malformed |= decoder->items.count != size;
    define(decoder, TABLE_LISTS,
           tables_list(decoder->tables, decoder->items.items, decoder->items.count));
}

static void read_thread(struct decoder *decoder) {
    struct thread thread;
    thread.pid = take(decoder, COLUMN_THREAD) - 1;
    thread.tid = take(decoder, COLUMN_THREAD) - 1;
    thread.process = take_link(decoder, COLUMN_THREAD, TABLE_STRINGS);
    thread.name = take_link(decoder, COLUMN_THREAD, TABLE_STRINGS);
    define(decoder, TABLE_THREADS, tables_thread(decoder->tables, &thread));
}

static void read_module(struct decoder *decoder) {
    const char *path = take_link(decoder, COLUMN_MODULE, TABLE_STRINGS);
    const char *build_id = take_link(decoder, COLUMN_MODULE, TABLE_STRINGS);
    define(decoder, TABLE_MODULES,
           tables_module(decoder->tables, pool_span(path), pool_span(build_id)));
}

static void read_mapping(struct decoder *decoder) {
    struct mapping mapping = {.flags = take(decoder, COLUMN_MAPPING_FLAGS) & MAPPING_FLAGS};
    mapping.module = take_link(decoder, COLUMN_MAPPING_MODULE, TABLE_MODULES);
    if (mapping.flags & MAPPING_HAS_ADDRESS)
        mapping.address =
            take_difference(decoder, COLUMN_MAPPING_PLACE, &decoder->prediction.mapping_address);
    if (mapping.flags & MAPPING_HAS_SIZE)
        mapping.size = take(decoder, COLUMN_MAPPING_PLACE);
    if (mapping.flags & MAPPING_HAS_OFFSET)
        mapping.offset = take(decoder, COLUMN_MAPPING_PLACE);
    define(decoder, TABLE_MAPPINGS, tables_mapping(decoder->tables, mapping));
}

/* Version 1 knew a module only by a string. */
static const struct module *v1_module(struct decoder *decoder, const char *path) {
    return path ? tables_module(decoder->tables, pool_span(path), span_of("")) : NULL;
}

static void take_place(struct decoder *decoder, struct frame *frame) {
    struct places *places = &decoder->places;
    if (decoder->version == 1) {
        frame->address = take_difference(decoder, COLUMN_FRAME_ADDRESS, &places->recent[0]);
        return;
    }
    uint64_t base = 0;
    enum column column = places_predict(places, frame, &base);
    frame->address = base + unzigzag(take(decoder, column));
    if (column == COLUMN_FRAME_ADDRESS) {
        size_t region = (size_t)decoder_take(decoder, COLUMN_FRAME_REGION, RECENT_PLACES - 1);
        frame->address += places->recent[region];
        places_note_recent(places, region, frame->address);
    }
    places_note(places, frame);
}

/* The writer has made frames, stacks and details distinct, so they need no hashing here. */
static void read_frame(struct decoder *decoder) {
    bool is_v1 = decoder->version == 1;
    uint64_t fields = decoder_take(decoder, COLUMN_FRAME_FLAGS, is_v1 ? V1_FRAME_FLAGS : UNKNOWN);
    struct frame frame = {.flags = fields & FRAME_FLAGS};
    decoder->malformed |= fields & FRAME_HAS_ADDRESS && fields & FRAME_HAS_OFFSET;
    if (is_v1 || fields & FRAME_FIELD_FUNCTION)
        frame.function = take_link(decoder, COLUMN_FRAME_FUNCTION, TABLE_STRINGS);
    if (is_v1)
        frame.mapping = tables_unplaced(
            decoder->tables,
            v1_module(decoder, take_link(decoder, COLUMN_V1_FRAME_MODULE, TABLE_STRINGS)));
    if (fields & FRAME_FIELD_MAPPING)
        frame.mapping = take_link(decoder, COLUMN_FRAME_MAPPING, TABLE_MAPPINGS);
    if (is_v1 || fields & FRAME_FIELD_SOURCE) {
        frame.file = take_link(decoder, COLUMN_FRAME_FILE, TABLE_STRINGS);
        frame.line = (uint32_t)decoder_take(decoder, COLUMN_FRAME_LINE, UINT32_MAX);
    }
    if (fields & (FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET))
        take_place(decoder, &frame);
    if (fields & FRAME_FIELD_HOMONYM)
        frame.homonym = (uint16_t)decoder_take(decoder, COLUMN_FRAME_HOMONYM, UINT16_MAX);
    define(decoder, TABLE_FRAMES, pool_append(&decoder->tables->frames, &frame, sizeof frame, 0));
}

/* False if the stack is too deep. */
static bool read_stack(struct decoder *decoder) {
    size_t count = decoder->entries[TABLE_STACKS].count;
    uint64_t distance = decoder_take(decoder, COLUMN_STACK_CALLER, count);
    const struct stack *caller =
        distance ? decoder->entries[TABLE_STACKS].items[count - distance] : NULL;
    const struct frame *frame = take_link(decoder, COLUMN_STACK_FRAME, TABLE_FRAMES);
    struct stack stack = {frame, caller, stack_depth(caller) + 1};
    define(decoder, TABLE_STACKS,
           frame ? pool_append(&decoder->tables->stacks, &stack, sizeof stack, 0) : NULL);
    return stack_depth(caller) < MAX_STACK_DEPTH;
}

/* The fields whose meaning depends on the type. */
struct typed_fields {
    const char *text;
    text_list list;
    const struct mapping *mapping;
    uint64_t address, size, parent_pid;
    uint32_t depth;
    struct span code;
};

static struct typed_fields take_typed_fields(struct decoder *decoder, uint64_t fields) {
    struct typed_fields typed = {.parent_pid = UNKNOWN};
    if (fields & FIELD_TEXT)
        typed.text = take_link(decoder, COLUMN_DETAIL_TEXT, TABLE_STRINGS);
    if (fields & FIELD_LIST)
        typed.list = take_link(decoder, COLUMN_DETAIL_LIST, TABLE_LISTS);
    if (fields & FIELD_MAPPING)
        typed.mapping = take_link(decoder, COLUMN_DETAIL_MAPPING, TABLE_MAPPINGS);
    if (fields & FIELD_ADDRESS)
        typed.address =
            take_difference(decoder, COLUMN_DETAIL_ADDRESS, &decoder->prediction.detail_address);
    if (fields & FIELD_V1_SIZE)
        typed.size = take(decoder, COLUMN_V1_DETAIL_SIZE);
    if (fields & FIELD_DEPTH)
        typed.depth = (uint32_t)decoder_take(decoder, COLUMN_DETAIL_DEPTH, UINT32_MAX);
    if (fields & FIELD_PARENT)
        typed.parent_pid = take(decoder, COLUMN_DETAIL_PARENT) - 1;
    if (fields & FIELD_CODE)
        typed.code = cursor_bytes(&decoder->columns[COLUMN_DETAIL_CODE], CODE_BYTES + 4);
    return typed;
}

static const struct mapping *v1_mapping(struct decoder *decoder, uint64_t fields,
                                        const struct typed_fields *typed) {
    struct mapping mapping = {.address = typed->address, .size = typed->size};
    mapping.module = v1_module(decoder, typed->text);
    mapping.flags = (fields & FIELD_ADDRESS ? MAPPING_HAS_ADDRESS : 0U) |
                    (fields & FIELD_V1_SIZE ? MAPPING_HAS_SIZE : 0U);
    return tables_mapping(decoder->tables, mapping);
}

static void read_typed_fields(struct decoder *decoder, struct detail *detail, uint64_t fields) {
    struct typed_fields typed = take_typed_fields(decoder, fields);
    for (size_t i = 0; i < COUNT_OF(flag_fields); i++)
        detail->flags |= fields & flag_fields[i].field ? flag_fields[i].flag : 0;
    detail->flags &= detail_flags_for(detail->type);
    if (detail->type == TRACEMILL_SAMPLE) {
        detail->sample.link = typed.address;
        if (typed.code.size) {
            memcpy(detail->sample.code, typed.code.data, CODE_BYTES);
            detail->sample.checksum = load_le32(typed.code.data + CODE_BYTES);
        }
    } else if (is_load_or_unload(detail)) {
        detail->mapping =
            decoder->version == 1 ? v1_mapping(decoder, fields, &typed) : typed.mapping;
    } else if (detail->type == TRACEMILL_FORK) {
        detail->parent_pid = typed.parent_pid;
    } else {
        detail_set_texts(detail, typed.text, typed.list);
        if (is_call_or_mark(detail))
            detail->call.depth = typed.depth;
    }
}

/* One of a type that a later release added gets the type EVENT_TYPES, and its rows no event. */
static void read_detail(struct decoder *decoder) {
    bool is_v1 = decoder->version == 1;
    uint64_t type = decoder_take(decoder, COLUMN_DETAIL_TYPE, is_v1 ? TRACEMILL_SIGNAL : UNKNOWN);
    uint64_t fields = decoder_take(decoder, COLUMN_DETAIL_FIELDS, is_v1 ? V1_FIELDS : UNKNOWN);
    struct detail detail = {.type = (uint16_t)MIN(type, EVENT_TYPES)};
    if (fields & FIELD_THREAD)
        detail.thread = take_link(decoder, COLUMN_DETAIL_THREAD, TABLE_THREADS);
    if (fields & FIELD_STACK)
        detail.stack = take_link(decoder, COLUMN_DETAIL_STACK, TABLE_STACKS);
    if (fields & FIELD_QUANTITIES)
        detail.quantities = take_link(decoder, COLUMN_DETAIL_QUANTITIES, TABLE_LISTS);
    if (fields & FIELD_LABELS)
        detail.labels = take_link(decoder, COLUMN_DETAIL_LABELS, TABLE_LISTS);
    if (fields & FIELD_PERIOD)
        detail.period_ns = take(decoder, COLUMN_DETAIL_PERIOD);
    if (fields & FIELD_CPU)
        detail.cpu = (uint32_t)decoder_take(decoder, COLUMN_DETAIL_CPU, UINT32_MAX);
    read_typed_fields(decoder, &detail, fields);
    const struct detail *added = pool_append(&decoder->tables->details, &detail, sizeof detail, 0);
    decoder->malformed |= !added || value_count(&detail) > MAX_VALUES ||
                          (type == TRACEMILL_COUNTER && value_count(&detail) != 1);
    decoder->weight += ENTRY_WEIGHT;
    VECTOR_PUSH(&decoder->details,
                (struct decoded_detail){added, detail.period_ns, pool_id(added),
                                        is_v1 ? detail.cpu % V1_CLOCKS : clock_of(&detail),
                                        type == TRACEMILL_SAMPLE && !detail.quantities});
}

enum decode_result decoder_read_tables(struct decoder *decoder) {
    while (going(decoder, COLUMN_STRING_SIZE))
        read_string(decoder);
    while (going(decoder, COLUMN_LIST_SIZE))
        read_list(decoder);
    while (going(decoder, COLUMN_THREAD))
        read_thread(decoder);
    while (going(decoder, COLUMN_MODULE))
        read_module(decoder);
    while (going(decoder, COLUMN_MAPPING_FLAGS))
        read_mapping(decoder);
    while (going(decoder, COLUMN_FRAME_FLAGS))
        read_frame(decoder);
    while (going(decoder, COLUMN_STACK_CALLER))
        if (!read_stack(decoder))
            return DECODE_TOO_DEEP;
    while (going(decoder, COLUMN_DETAIL_TYPE))
        read_detail(decoder);
    return decoder->weight > MAX_TABLE_WEIGHT ? DECODE_TOO_HEAVY : DECODED;
}
