#include "tmill/table_decoder.h"

static uint64_t take(struct decoder *decoder, enum column column) {
    return decoder_take(decoder, column, UINT64_MAX);
}

static uint64_t take_difference(struct decoder *decoder, enum column column, uint64_t *previous) {
    return *previous += unzigzag(take(decoder, column));
}

static void read_string(struct decoder *decoder) {
    uint64_t size = decoder_take(decoder, COLUMN_STRING_SIZE, MAX_BLOCK_BYTES);
    struct span text = cursor_bytes(&decoder->columns[COLUMN_STRING_BYTES], size);
    decoder->weight += text.size;
    decoder_define(decoder, TABLE_STRINGS, tables_value(decoder->tables, text));
}

static void read_list(struct decoder *decoder) {
    uint64_t size =
        decoder_take(decoder, COLUMN_LIST_SIZE, decoder->columns[COLUMN_LIST_ITEM].rest.size);
    decoder->weight += size * ITEM_WEIGHT;
    decoder->items.count = 0;
    for (uint64_t i = 0; i < size && decoder_has_more(decoder, COLUMN_LIST_ITEM); i++) {
        const char *value = decoder_take_link(decoder, COLUMN_LIST_ITEM, TABLE_STRINGS);
        decoder->malformed |= !value;
        VECTOR_PUSH(&decoder->items, value);
    }
    decoder->malformed |= decoder->items.count != size;
    decoder_define(decoder, TABLE_LISTS,
                   tables_list(decoder->tables, decoder->items.items, decoder->items.count));
}

static void read_thread(struct decoder *decoder) {
    struct thread thread;
    thread.pid = take(decoder, COLUMN_THREAD) - 1;
    thread.tid = take(decoder, COLUMN_THREAD) - 1;
    thread.process = decoder_take_link(decoder, COLUMN_THREAD, TABLE_STRINGS);
    thread.name = decoder_take_link(decoder, COLUMN_THREAD, TABLE_STRINGS);
    decoder_define(decoder, TABLE_THREADS, tables_thread(decoder->tables, &thread));
}

static void read_module(struct decoder *decoder) {
    const char *path = decoder_take_link(decoder, COLUMN_MODULE, TABLE_STRINGS);
    const char *build_id = decoder_take_link(decoder, COLUMN_MODULE, TABLE_STRINGS);
    decoder_define(decoder, TABLE_MODULES,
                   tables_module(decoder->tables, pool_span(path), pool_span(build_id)));
}

static void read_mapping(struct decoder *decoder) {
    struct mapping mapping = {.flags = take(decoder, COLUMN_MAPPING_FLAGS) & MAPPING_FLAGS};
    mapping.module = decoder_take_link(decoder, COLUMN_MAPPING_MODULE, TABLE_MODULES);
    if (mapping.flags & MAPPING_HAS_ADDRESS)
        mapping.address =
            take_difference(decoder, COLUMN_MAPPING_PLACE, &decoder->prediction.mapping_address);
    if (mapping.flags & MAPPING_HAS_SIZE)
        mapping.size = take(decoder, COLUMN_MAPPING_PLACE);
    if (mapping.flags & MAPPING_HAS_OFFSET)
        mapping.offset = take(decoder, COLUMN_MAPPING_PLACE);
    decoder_define(decoder, TABLE_MAPPINGS, tables_mapping(decoder->tables, mapping));
}

/* The fields whose meaning depends on the type. */
struct typed_fields {
    const char *text;
    text_list list;
    const struct mapping *mapping;
    uint64_t address, size, parent_pid;
    uint32_t depth;
    struct span code;
    struct wait wait;
};

static struct typed_fields take_typed_fields(struct decoder *decoder, uint64_t fields) {
    struct typed_fields typed = {.parent_pid = UNKNOWN};
    if (fields & FIELD_TEXT)
        typed.text = decoder_take_link(decoder, COLUMN_DETAIL_TEXT, TABLE_STRINGS);
    if (fields & FIELD_LIST)
        typed.list = decoder_take_link(decoder, COLUMN_DETAIL_LIST, TABLE_LISTS);
    if (fields & FIELD_MAPPING)
        typed.mapping = decoder_take_link(decoder, COLUMN_DETAIL_MAPPING, TABLE_MAPPINGS);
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
    if (fields & FIELD_WAIT) {
        uint64_t kind = take(decoder, COLUMN_DETAIL_WAIT);
        typed.wait.kind = (tracemill_wait_kind)MIN(kind, TRACEMILL_WAIT_OTHER);
        typed.wait.holder = take(decoder, COLUMN_DETAIL_WAIT) - 1;
        typed.wait.object = decoder_take_link(decoder, COLUMN_DETAIL_WAIT_OBJECT, TABLE_STRINGS);
    }
    return typed;
}

static const struct mapping *v1_mapping(struct decoder *decoder, uint64_t fields,
                                        const struct typed_fields *typed) {
    struct mapping mapping = {.address = typed->address, .size = typed->size};
    mapping.module = decoder_v1_module(decoder, typed->text);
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
        detail_set_wait(detail, typed.wait.kind, typed.wait.object, typed.wait.holder);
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
        detail.thread = decoder_take_link(decoder, COLUMN_DETAIL_THREAD, TABLE_THREADS);
    if (fields & FIELD_STACK)
        detail.stack = is_v1 ? decoder_take_link(decoder, COLUMN_V1_DETAIL_STACK, TABLE_STACKS)
                             : decoder_take_stack(decoder);
    if (fields & FIELD_QUANTITIES)
        detail.quantities = decoder_take_link(decoder, COLUMN_DETAIL_QUANTITIES, TABLE_LISTS);
    if (fields & FIELD_LABELS)
        detail.labels = decoder_take_link(decoder, COLUMN_DETAIL_LABELS, TABLE_LISTS);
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
    while (decoder_has_more(decoder, COLUMN_STRING_SIZE))
        read_string(decoder);
    while (decoder_has_more(decoder, COLUMN_LIST_SIZE))
        read_list(decoder);
    while (decoder_has_more(decoder, COLUMN_THREAD))
        read_thread(decoder);
    while (decoder_has_more(decoder, COLUMN_MODULE))
        read_module(decoder);
    while (decoder_has_more(decoder, COLUMN_MAPPING_FLAGS))
        read_mapping(decoder);
    if (decoder->version == 1)
        decoder_read_v1_stacks(decoder);
    while (decoder_has_more(decoder, COLUMN_DETAIL_TYPE))
        read_detail(decoder);
    if (decoder->is_too_deep)
        return DECODE_TOO_DEEP;
    return decoder->weight > MAX_TABLE_WEIGHT ? DECODE_TOO_HEAVY : DECODED;
}
