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
    uint64_t link = take(decoder, column, UINT32_MAX);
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

/* The writer has made frames, stacks and details distinct, so they need no hashing here. */
static void read_frame(struct decoder *decoder) {
    struct frame frame = {.flags = (uint16_t)take(decoder, COLUMN_FRAME_FLAGS, FRAME_FLAGS)};
    if (frame.flags & FRAME_HAS_ADDRESS)
        frame.address =
            take_difference(decoder, COLUMN_FRAME_ADDRESS, &decoder->prediction.frame_address);
    frame.function = take_link(decoder, COLUMN_FRAME_FUNCTION, TABLE_STRINGS);
    frame.module = take_link(decoder, COLUMN_FRAME_MODULE, TABLE_STRINGS);
    frame.file = take_link(decoder, COLUMN_FRAME_FILE, TABLE_STRINGS);
    frame.line = (uint32_t)take(decoder, COLUMN_FRAME_LINE, UINT32_MAX);
    define(decoder, TABLE_FRAMES, pool_append(&decoder->tables->frames, &frame, sizeof frame, 0));
}

/* False if the stack is too deep. */
static bool read_stack(struct decoder *decoder) {
    size_t count = decoder->entries[TABLE_STACKS].count;
    uint64_t distance = take(decoder, COLUMN_STACK_CALLER, count);
    const struct stack *caller =
        distance ? decoder->entries[TABLE_STACKS].items[count - distance] : NULL;
    const struct frame *frame = take_link(decoder, COLUMN_STACK_FRAME, TABLE_FRAMES);
    struct stack stack = {frame, caller, stack_depth(caller) + 1};
    define(decoder, TABLE_STACKS,
           frame ? pool_append(&decoder->tables->stacks, &stack, sizeof stack, 0) : NULL);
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
    const struct detail *added = pool_append(&decoder->tables->details, &detail, sizeof detail, 0);
    struct decoded_detail decoded = {added, detail.period_ns, pool_id(added), detail.cpu % CLOCKS,
                                     detail.type == TRACEMILL_SAMPLE};
    decoder->malformed |= !decoded.detail;
    decoder->weight += ENTRY_WEIGHT;
    VECTOR_PUSH(&decoder->details, decoded);
}

/* The next row that a sparse column has a value for. */
static uint64_t next_row(struct decoder *decoder, enum column skips, uint64_t from) {
    return decoder->columns[skips].rest.size ? from + take(decoder, skips, BLOCK_EVENTS) : UNKNOWN;
}

static bool fits_clock(const struct event *event, uint64_t period_ns) {
    return event->time_ns == UNKNOWN ||
           saturating_add(event->time_ns, saturating_multiply(event->count, period_ns)) != UNKNOWN;
}

/* Gives each event its place in `details`, plus 1. False if one is not defined. */
static bool read_references(struct decoder *decoder, struct event *events, size_t count) {
    /* Padded copies need no bounds checks, and so no branches on lengths that are unpredictable. */
    uint8_t bytes[3][BATCH_ITEMS] = {{0}};
    struct cursor *columns = &decoder->columns[COLUMN_EVENT_LOW];
    for (size_t i = 0; i < 3; i++)
        memcpy(bytes[i], columns[i].rest.data, MIN(count, columns[i].rest.size));
    size_t middle = 0;
    size_t high = 0;
    size_t used = decoder->details_used;
    size_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = bytes[0][i];
        size_t second = bytes[1][middle] & (0 - (first >> 7));
        size_t third = bytes[2][high] & (0 - (second >> 7));
        middle += first >> 7;
        high += second >> 7;
        size_t place = (first & 0x7f) | (second & 0x7f) << 7 | third << 14;
        used += !place;
        highest = MAX(highest, place);
        events[i].detail_id = (uint32_t)(place ? place : used);
    }
    decoder->details_used = used;
    cursor_bytes(&columns[0], count);
    cursor_bytes(&columns[1], middle);
    cursor_bytes(&columns[2], high);
    return MAX(highest, used) <= decoder->details.count && !columns[1].failed && !columns[2].failed;
}

/* Completes the event of the current row. Returns how many samples it is. */
static uint64_t read_event(struct decoder *decoder, struct event *event) {
    struct decoded_detail decoded = decoder->details.items[event->detail_id - 1];
    uint64_t *clock = &decoder->clocks[decoded.clock];
    uint64_t row = decoder->row++;
    *event = (struct event){*clock, 1, decoded.detail, decoded.id};
    if (row == decoder->timed_row) {
        event->time_ns += unzigzag(take(decoder, COLUMN_TIME, UINT64_MAX));
        decoder->timed_row = next_row(decoder, COLUMN_TIME_SKIP, row + 1);
    }
    if (row == decoder->counted_row) {
        event->count = take(decoder, COLUMN_COUNT, MAX_EVENTS);
        decoder->counted_row = next_row(decoder, COLUMN_COUNT_SKIP, row + 1);
        decoder->malformed |= !event->count || !decoded.is_sample;
    }
    decoder->malformed |= !fits_clock(event, decoded.period_ns);
    *clock = time_after(event->time_ns, event->count, decoded.period_ns);
    return decoded.is_sample ? event->count : 0;
}

/* The hot path: single samples that follow at the pace of one clock. Returns how many there were.
 */
static size_t read_steady_samples(struct decoder *decoder, struct event *events, size_t count) {
    const struct decoded_detail *details = decoder->details.items;
    struct decoded_detail first = details[events->detail_id - 1];
    uint64_t time_ns = decoder->clocks[first.clock];
    uint64_t step = time_ns == UNKNOWN ? 0 : first.period_ns;
    count = (size_t)MIN(count, MIN(decoder->timed_row, decoder->counted_row) - decoder->row);
    if (!fits_clock(&(struct event){.time_ns = time_ns, .count = count}, step))
        return 0;
    size_t done = 0;
    for (; done < count; done++, time_ns += step) {
        const struct decoded_detail *decoded = &details[events[done].detail_id - 1];
        if (!decoded->is_sample || decoded->period_ns != first.period_ns ||
            decoded->clock != first.clock)
            break;
        events[done] = (struct event){time_ns, 1, decoded->detail, decoded->id};
    }
    decoder->clocks[first.clock] = time_ns;
    decoder->row += done;
    return done;
}

uint64_t decoder_read_events(struct decoder *decoder, struct batch *batch) {
    size_t count = MIN(decoder->columns[COLUMN_EVENT_LOW].rest.size, BATCH_ITEMS);
    decoder->malformed = !VECTOR_RESERVE(&batch->events, BATCH_ITEMS) ||
                         !read_references(decoder, batch->events.items, count);
    uint64_t samples = 0;
    while (batch->events.count < count && !decoder->malformed) {
        struct event *next = batch->events.items + batch->events.count;
        size_t steady = read_steady_samples(decoder, next, count - batch->events.count);
        uint64_t added = steady ? steady : read_event(decoder, next);
        if (decoder->malformed)
            break;
        samples += added;
        batch->events.count += MAX(steady, 1);
    }
    return samples;
}

static bool split_columns(struct decoder *decoder, struct span payload) {
    struct cursor cursor = cursor_over(payload);
    for (size_t i = 0; i < COLUMNS; i++)
        decoder->columns[i] = cursor_over(cursor_sized(&cursor));
    return !cursor.failed;
}

bool decoder_block_was_whole(const struct decoder *decoder) {
    for (size_t i = 0; i < COLUMNS; i++)
        if (decoder->columns[i].rest.size || decoder->columns[i].failed)
            return false;
    return !decoder->malformed && decoder->counted_row == UNKNOWN && decoder->timed_row == UNKNOWN;
}

enum decode_result decoder_start_block(struct decoder *decoder, struct span payload,
                                       struct tables *tables) {
    decoder->tables = tables;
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

    decoder->row = 0;
    decoder->counted_row = next_row(decoder, COLUMN_COUNT_SKIP, 0);
    decoder->timed_row = next_row(decoder, COLUMN_TIME_SKIP, 0);
    size_t rows = decoder->columns[COLUMN_EVENT_LOW].rest.size;
    decoder->malformed |= !rows || rows > BLOCK_EVENTS;
    return decoder->malformed ? DECODE_MALFORMED : DECODED;
}

void decoder_restart(struct decoder *decoder) {
    for (size_t i = 0; i < TABLES; i++)
        decoder->entries[i].count = 0;
    decoder->details.count = decoder->details_used = decoder->weight = 0;
    decoder->prediction = (struct prediction){0};
    memset(decoder->clocks, 0, sizeof decoder->clocks);
}

void decoder_free(struct decoder *decoder) {
    for (size_t i = 0; i < TABLES; i++)
        VECTOR_FREE(&decoder->entries[i]);
    VECTOR_FREE(&decoder->details);
    VECTOR_FREE(&decoder->values);
}
