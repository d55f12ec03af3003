#include "tmill/decoder.h"

#include "tmill/block.h"
#include "tmill/centesimal.h"
#include "tmill/planes.h"
#include "tmill/table_decoder.h"

/* The next row that a sparse column has a value for. */
static uint64_t next_row(struct decoder *decoder, enum column skips, uint64_t from) {
    return decoder->columns[skips].rest.size ? from + decoder_take(decoder, skips, BLOCK_EVENTS)
                                             : UNKNOWN;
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

static void read_values(struct decoder *decoder, struct batch *batch, struct event *event) {
    event->first_value = (uint32_t)batch->values.count;
    for (size_t i = 0; i < value_count(event->detail); i++) {
        uint64_t *last = MEMO(&decoder->last_values, uint64_t, value_name(event->detail, i));
        if (!last)
            break;
        *last += unzigzag(decoder_take(decoder, COLUMN_VALUE, UINT64_MAX));
        VECTOR_PUSH(&batch->values, (int64_t)*last);
    }
    decoder->malformed |= batch->values.count != event->first_value + value_count(event->detail);
}

static uint64_t take_lateness(struct decoder *decoder) {
    struct cursor *column = &decoder->columns[COLUMN_TIME];
    uint64_t value =
        decoder->version == 1 ? unzigzag(cursor_varint(column)) : cursor_centesimal(column);
    decoder->malformed |= column->failed;
    return value;
}

/* Completes the event of the current row. Returns how many samples it is. */
static uint64_t read_event(struct decoder *decoder, struct batch *batch, struct event *event) {
    struct decoded_detail decoded = decoder->details.items[event->detail_id - 1];
    unsigned type = decoded.is_plain ? TRACEMILL_SAMPLE : decoded.detail->type;
    uint64_t *clock = &decoder->clocks[decoded.clock];
    uint64_t row = decoder->row++;
    *event = (struct event){*clock, 1, decoded.detail, decoded.id, 0};
    if (row == decoder->timed_row) {
        event->time_ns += take_lateness(decoder);
        decoder->timed_row = next_row(decoder, COLUMN_TIME_SKIP, row + 1);
    }
    if (row == decoder->counted_row) {
        event->count = decoder_take(decoder, COLUMN_COUNT, MAX_EVENTS);
        decoder->counted_row = next_row(decoder, COLUMN_COUNT_SKIP, row + 1);
        decoder->malformed |= !event->count || (type != TRACEMILL_SAMPLE && type != EVENT_TYPES);
    }
    if (!decoded.is_plain)
        read_values(decoder, batch, event);
    decoder->malformed |= !fits_clock(event, decoded.period_ns);
    decoder->unknown_events += type == EVENT_TYPES;
    decoder->has_marks |= type == TRACEMILL_MARK;
    *clock = time_after(event->time_ns, event->count, decoded.period_ns);
    return type == TRACEMILL_SAMPLE ? event->count : 0;
}

static void drop_unknown_events(struct batch *batch) {
    size_t kept = 0;
    VECTOR_EACH (event, &batch->events) {
        if (event->detail->type != EVENT_TYPES)
            batch->events.items[kept++] = *event;
    }
    batch->events.count = kept;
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
        if (!decoded->is_plain || decoded->period_ns != first.period_ns ||
            decoded->clock != first.clock)
            break;
        events[done] = (struct event){time_ns, 1, decoded->detail, decoded->id, 0};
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
        uint64_t added = steady ? steady : read_event(decoder, batch, next);
        if (decoder->malformed)
            break;
        samples += added;
        batch->events.count += MAX(steady, 1);
    }
    if (decoder->unknown_events)
        drop_unknown_events(batch);
    return samples;
}

static bool join_planes(struct decoder *decoder, struct span *column) {
    char *into = decoder->joined.data + decoder->joined.size;
    decoder->joined.size += column->size;
    return planes_join(*column, into, column);
}

/* False if one is unknown, and cannot be done without. */
static bool split_columns(struct decoder *decoder, struct span payload) {
    struct cursor cursor = cursor_over(payload);
    for (size_t i = 0; i < COLUMNS; i++) {
        bool is_listed = decoder->version == 1 && i < V1_COLUMNS;
        decoder->columns[i] = cursor_over(is_listed ? cursor_sized(&cursor) : span_of(""));
    }
    decoder->joined.size = 0;
    cursor.failed |= !buffer_reserve(&decoder->joined, payload.size);
    for (uint64_t least = 0; decoder->version > 1 && cursor.rest.size;) {
        uint64_t number = cursor_varint(&cursor);
        struct span bytes = cursor_sized(&cursor);
        cursor.failed |= number < least;
        if (cursor.failed)
            break;
        if (number >= FIRST_REQUIRED_COLUMN)
            return false;
        if (column_is_wide(number) && !join_planes(decoder, &bytes))
            cursor.failed = true;
        else if (number < COLUMNS)
            decoder->columns[number] = cursor_over(bytes);
        decoder->has_unknown_columns |= number >= COLUMNS;
        least = number + 1;
    }
    decoder->malformed = cursor.failed;
    return true;
}

bool decoder_block_was_whole(const struct decoder *decoder) {
    for (size_t i = 0; i < COLUMNS; i++)
        if (decoder->columns[i].rest.size || decoder->columns[i].failed)
            return false;
    return !decoder->malformed && decoder->counted_row == UNKNOWN && decoder->timed_row == UNKNOWN;
}

enum decode_result decoder_start_block(struct decoder *decoder, unsigned version,
                                       struct span payload, struct tables *tables) {
    decoder->tables = tables;
    decoder->version = version;
    decoder->is_too_deep = false;
    enum decode_result result =
        split_columns(decoder, payload) ? decoder_read_tables(decoder) : DECODE_TOO_NEW;
    if (result != DECODED)
        return result;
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
    memo_clear(&decoder->last_values);
    decoder->prediction = (struct prediction){0};
    places_restart(&decoder->places);
    history_restart(&decoder->history);
    memset(decoder->clocks, 0, sizeof decoder->clocks);
}

void decoder_free(struct decoder *decoder) {
    for (size_t i = 0; i < TABLES; i++)
        VECTOR_FREE(&decoder->entries[i]);
    VECTOR_FREE(&decoder->details);
    VECTOR_FREE(&decoder->items);
    VECTOR_FREE(&decoder->path);
    places_free(&decoder->places);
    history_free(&decoder->history);
    buffer_free(&decoder->joined);
    memo_free(&decoder->last_values);
}
