#include "tmill/decoder.h"

#include "tmill/block.h"

static bool going(const struct decoder *decoder, enum column column) {
    return decoder->columns[column].rest.size && !decoder->malformed &&
           decoder->weight <= MAX_TABLE_WEIGHT;
}

static uint64_t take(struct decoder *decoder, enum column column, uint64_t maximum) {
    uint64_t value = cursor_bounded(&decoder->columns[column], maximum);
    decoder->malformed |= decoder->columns[column].failed;
    return value;
}

static uint64_t take_difference(struct decoder *decoder, enum column column, uint64_t *previous) {
    return *previous += unzigzag(take(decoder, column, UINT64_MAX));
}

static const void *take_link(struct decoder *decoder, enum column column, enum table table) {
    uint64_t reference = take(decoder, column, UINT64_MAX);
    uint64_t *highest = &decoder->prediction.highest_reference[table];
    if (reference == REFERENCE_NONE)
        return NULL;
    uint64_t id = reference == REFERENCE_NEXT ? *highest + 1 : reference - 1;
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
    uint64_t size = take(decoder, COLUMN_STRING_SIZE, MAX_BLOCK_BYTES);
    struct span text = cursor_bytes(&decoder->columns[COLUMN_STRING_BYTES], size);
    decoder->weight += text.size;
    define(decoder, TABLE_STRINGS, tables_value(decoder->tables, text));
}

static void read_list(struct decoder *decoder) {
    uint64_t size = take(decoder, COLUMN_LIST_SIZE, decoder->columns[COLUMN_LIST_ITEM].rest.size);
    decoder->weight += size * VALUE_WEIGHT;
    decoder->values.count = 0;
    for (uint64_t i = 0; i < size && going(decoder, COLUMN_LIST_ITEM); i++) {
        const char *value = take_link(decoder, COLUMN_LIST_ITEM, TABLE_STRINGS);
        decoder->malformed |= !value;
        VECTOR_PUSH(&decoder->values, value);
    }
    decoder->malformed |= decoder->values.count != size;
    define(decoder, TABLE_LISTS,
           tables_value_list(decoder->tables, decoder->values.items, decoder->values.count));
}

static void read_thread(struct decoder *decoder) {
    struct thread thread;
    thread.pid = take(decoder, COLUMN_THREAD, UINT64_MAX) - 1;
    thread.tid = take(decoder, COLUMN_THREAD, UINT64_MAX) - 1;
    thread.process = take_link(decoder, COLUMN_THREAD, TABLE_STRINGS);
    thread.name = take_link(decoder, COLUMN_THREAD, TABLE_STRINGS);
    define(decoder, TABLE_THREADS, tables_thread(decoder->tables, &thread));
}

static void read_frame(struct decoder *decoder) {
    struct frame frame = {.flags = (uint16_t)take(decoder, COLUMN_FRAME_FLAGS, FRAME_FLAGS)};
    if (frame.flags & FRAME_HAS_ADDRESS)
        frame.address =
            take_difference(decoder, COLUMN_FRAME_ADDRESS, &decoder->prediction.frame_address);
    frame.function = take_link(decoder, COLUMN_FRAME_FUNCTION, TABLE_STRINGS);
    frame.module = take_link(decoder, COLUMN_FRAME_MODULE, TABLE_STRINGS);
    frame.file = take_link(decoder, COLUMN_FRAME_FILE, TABLE_STRINGS);
    frame.line = (uint32_t)take(decoder, COLUMN_FRAME_LINE, UINT32_MAX);
    define(decoder, TABLE_FRAMES, tables_frame(decoder->tables, &frame));
}

/* False if the stack is too deep. */
static bool read_stack(struct decoder *decoder) {
    size_t count = decoder->entries[TABLE_STACKS].count;
    uint64_t distance = take(decoder, COLUMN_STACK_CALLER, count);
    const struct stack *caller =
        distance ? decoder->entries[TABLE_STACKS].items[count - distance] : NULL;
    const struct frame *frame = take_link(decoder, COLUMN_STACK_FRAME, TABLE_FRAMES);
    define(decoder, TABLE_STACKS, tables_stack(decoder->tables, frame, caller));
    return stack_depth(caller) < MAX_STACK_DEPTH;
}

static void read_detail(struct decoder *decoder) {
    struct detail detail = {.type = (uint16_t)take(decoder, COLUMN_DETAIL_TYPE, EVENT_TYPES - 1)};
    uint64_t fields = take(decoder, COLUMN_DETAIL_FIELDS, ALL_FIELDS);
    detail.flags = fields & DETAIL_FLAGS;
    if (fields & FIELD_THREAD)
        detail.thread = take_link(decoder, COLUMN_DETAIL_THREAD, TABLE_THREADS);
    if (fields & FIELD_STACK)
        detail.stack = take_link(decoder, COLUMN_DETAIL_STACK, TABLE_STACKS);
    if (fields & FIELD_TEXT)
        detail.text = take_link(decoder, COLUMN_DETAIL_TEXT, TABLE_STRINGS);
    if (fields & FIELD_LIST)
        detail.values = take_link(decoder, COLUMN_DETAIL_LIST, TABLE_LISTS);
    if (fields & FIELD_PERIOD)
        detail.period_ns = take(decoder, COLUMN_DETAIL_PERIOD, UINT64_MAX);
    if (fields & DETAIL_HAS_CPU)
        detail.cpu = (uint32_t)take(decoder, COLUMN_DETAIL_CPU, UINT32_MAX);
    if (fields & DETAIL_HAS_ADDRESS)
        detail.address =
            take_difference(decoder, COLUMN_DETAIL_ADDRESS, &decoder->prediction.detail_address);
    if (fields & DETAIL_HAS_SIZE)
        detail.size = take(decoder, COLUMN_DETAIL_SIZE, UINT64_MAX);
    if (fields & DETAIL_HAS_DEPTH)
        detail.depth = (uint32_t)take(decoder, COLUMN_DETAIL_DEPTH, UINT32_MAX);
    if (fields & DETAIL_HAS_CODE) {
        struct cursor *column = &decoder->columns[COLUMN_DETAIL_CODE];
        struct span code = cursor_bytes(column, CODE_BYTES);
        memcpy(detail.code, code.data, code.size);
        detail.checksum = (uint32_t)cursor_little_endian(column, 4);
    }
    struct decoded_detail decoded = {tables_detail(decoder->tables, &detail), detail.period_ns,
                                     detail.cpu % CLOCKS, detail.type == TRACEMILL_SAMPLE};
    decoder->malformed |= !decoded.detail;
    decoder->weight += ENTRY_WEIGHT;
    VECTOR_PUSH(&decoder->details, decoded);
}

/* The next row that a sparse column has a value for. */
static uint64_t next_row(struct decoder *decoder, enum column skips, uint64_t from) {
    return decoder->columns[skips].rest.size ? from + take(decoder, skips, BLOCK_EVENTS) : UNKNOWN;
}

/* Takes a byte if `wanted` is 1. No branch: how long a reference is cannot be predicted. */
static inline unsigned take_byte_if(struct span column, size_t *at, unsigned wanted) {
    unsigned byte = (uint8_t)column.data[MIN(*at, column.size - 1)] & (0U - wanted);
    *at += wanted;
    return byte;
}

static struct span at_least_a_byte(struct span column) {
    return column.size ? column : (struct span){"", 1};
}

static bool fits_clock(const struct event *event, uint64_t period_ns) {
    return event->time_ns == UNKNOWN ||
           saturating_add(event->time_ns, saturating_multiply(event->count, period_ns)) != UNKNOWN;
}

static bool read_events(struct decoder *decoder, struct event *events, uint64_t *samples) {
    struct span low = decoder->columns[COLUMN_EVENT_LOW].rest;
    struct span middle = at_least_a_byte(decoder->columns[COLUMN_EVENT_MIDDLE].rest);
    struct span high = at_least_a_byte(decoder->columns[COLUMN_EVENT_HIGH].rest);
    size_t middle_at = 0;
    size_t high_at = 0;
    uint64_t counted_row = next_row(decoder, COLUMN_COUNT_SKIP, 0);
    uint64_t timed_row = next_row(decoder, COLUMN_TIME_SKIP, 0);
    uint64_t total = 0;
    for (size_t row = 0; row < low.size; row++) {
        unsigned first = (uint8_t)low.data[row];
        unsigned second = take_byte_if(middle, &middle_at, first >> 7);
        unsigned third = take_byte_if(high, &high_at, second >> 7);
        size_t id = (first & 0x7f) | (second & 0x7f) << 7 | third << 14;
        if (!id)
            id = ++decoder->details_used;
        if (id > decoder->details.count)
            return false;
        struct decoded_detail decoded = decoder->details.items[id - 1];
        uint64_t *clock = &decoder->prediction.clocks[decoded.clock];
        struct event event = {*clock, 1, decoded.detail};
        if (row == timed_row) {
            event.time_ns += unzigzag(take(decoder, COLUMN_TIME, UINT64_MAX));
            timed_row = next_row(decoder, COLUMN_TIME_SKIP, row + 1);
        }
        if (row == counted_row) {
            event.count = take(decoder, COLUMN_COUNT, MAX_EVENTS);
            counted_row = next_row(decoder, COLUMN_COUNT_SKIP, row + 1);
            if (!event.count || !decoded.is_sample || total > MAX_EVENTS)
                return false;
        }
        if (!fits_clock(&event, decoded.period_ns))
            return false;
        *clock = time_after(event.time_ns, event.count, decoded.period_ns);
        total += decoded.is_sample ? event.count : 0;
        events[row] = event;
    }
    *samples = total;
    cursor_bytes(&decoder->columns[COLUMN_EVENT_LOW], low.size);
    cursor_bytes(&decoder->columns[COLUMN_EVENT_MIDDLE], middle_at);
    cursor_bytes(&decoder->columns[COLUMN_EVENT_HIGH], high_at);
    return counted_row == UNKNOWN && timed_row == UNKNOWN;
}

static bool split_columns(struct decoder *decoder, struct span payload) {
    struct cursor cursor = cursor_over(payload);
    for (size_t i = 0; i < COLUMNS; i++)
        decoder->columns[i] = cursor_over(cursor_sized(&cursor));
    return !cursor.failed;
}

static bool columns_are_used_up(const struct decoder *decoder) {
    for (size_t i = 0; i < COLUMNS; i++)
        if (decoder->columns[i].rest.size || decoder->columns[i].failed)
            return false;
    return !decoder->malformed;
}

enum decode_result decoder_read_block(struct decoder *decoder, struct span payload,
                                      struct batch *batch, uint64_t *samples) {
    decoder->tables = batch->tables;
    decoder->malformed = !split_columns(decoder, payload);
    while (going(decoder, COLUMN_STRING_SIZE))
        read_string(decoder);
    while (going(decoder, COLUMN_LIST_SIZE))
        read_list(decoder);
    while (going(decoder, COLUMN_THREAD))
        read_thread(decoder);
    while (going(decoder, COLUMN_FRAME_FLAGS))
        read_frame(decoder);
    while (going(decoder, COLUMN_STACK_CALLER))
        if (!read_stack(decoder))
            return DECODE_TOO_DEEP;
    while (going(decoder, COLUMN_DETAIL_TYPE))
        read_detail(decoder);
    if (decoder->weight > MAX_TABLE_WEIGHT)
        return DECODE_TOO_HEAVY;

    size_t rows = decoder->columns[COLUMN_EVENT_LOW].rest.size;
    if (decoder->malformed || rows > BLOCK_EVENTS ||
        !VECTOR_RESERVE(&batch->events, batch->events.count + rows + 1) ||
        !read_events(decoder, batch->events.items + batch->events.count, samples) ||
        !columns_are_used_up(decoder))
        return DECODE_MALFORMED;
    batch->events.count += rows;
    return DECODED;
}

void decoder_restart(struct decoder *decoder) {
    for (size_t i = 0; i < TABLES; i++)
        decoder->entries[i].count = 0;
    decoder->details.count = decoder->details_used = decoder->weight = 0;
    decoder->prediction = (struct prediction){0};
}

void decoder_free(struct decoder *decoder) {
    for (size_t i = 0; i < TABLES; i++)
        VECTOR_FREE(&decoder->entries[i]);
    VECTOR_FREE(&decoder->details);
    VECTOR_FREE(&decoder->values);
}
