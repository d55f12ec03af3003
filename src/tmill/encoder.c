#include "tmill/encoder.h"

#include "tmill/centesimal.h"

/* A block ends early once it brings this much that is new, to stay far below MAX_BLOCK_BYTES. */
enum { BLOCK_WEIGHT = 6 * MIB };

/* All that the loop over events needs of a detail. It is small, so that many stay in the cache. */
struct known_detail {
    uint32_t is_steady : 1; /* a plain sample, at the segment's pace */
    uint32_t id : 31;       /* see as_stored() */
};

/* A sample with no values. */
static bool is_plain(const struct detail *detail) {
    return detail->type == TRACEMILL_SAMPLE && !detail->quantities;
}

/* A sparse column holds only the rows that differ from the usual. Another says which they are. */
static void add_skip(struct buffer *skips, size_t *next_row, size_t row) {
    buffer_add_varint(skips, row - *next_row);
    *next_row = row + 1;
}

static void add_count(struct encoder *encoder, size_t row, uint64_t count) {
    if (count <= 1)
        return;
    add_skip(&encoder->columns[COLUMN_COUNT_SKIP], &encoder->next_counted_row, row);
    buffer_add_varint(&encoder->columns[COLUMN_COUNT], count);
}

/* A detail's number as the three bytes of its varint, which keeps the order of the numbers. */
static uint32_t as_stored(uint32_t number) {
    return (number & 0x7f) | (uint32_t)(number >= 1 << 7) << 7 | (number >> 7 & 0x7f) << 8 |
           (uint32_t)(number >= 1 << 14) << 15 | (number >> 14 & 0xff) << 16;
}

static struct known_detail learn_detail(struct encoder *encoder, const struct detail *detail) {
    encoder->tables.columns = encoder->columns;
    encoder->range.only_timed_samples &= detail->type == TRACEMILL_SAMPLE;
    struct pace *pace = &encoder->pace;
    if (!pace->is_set && is_plain(detail))
        *pace = (struct pace){detail->period_ns, clock_of(detail), true};
    return (struct known_detail){
        .id = as_stored(table_encoder_add(&encoder->tables, detail)) & INT32_MAX,
        .is_steady = is_plain(detail) && detail->period_ns == pace->period_ns &&
                     clock_of(detail) == pace->clock};
}

static bool tables_fill_block(const struct encoder *encoder) {
    uint64_t weight = encoder->tables.weight;
    return weight - encoder->weight_before + encoder->columns[COLUMN_VALUE].size >= BLOCK_WEIGHT ||
           weight >= RESTART_WEIGHT;
}

/*
 * Each of a reference's three bytes goes to a column of its own, where a Huffman code alone comes
 * close to the entropy. No branches: how long a reference is cannot be predicted.
 */
static void add_references(struct buffer columns[3], const uint32_t *references, size_t count) {
    if (!buffer_reserve(&columns[0], count) || !buffer_reserve(&columns[1], count) ||
        !buffer_reserve(&columns[2], count))
        return;
    char *low = columns[0].data + columns[0].size;
    char *middle = columns[1].data + columns[1].size;
    char *high = columns[2].data + columns[2].size;
    for (size_t i = 0; i < count; i++) {
        uint32_t reference = references[i];
        low[i] = (char)reference;
        *middle = (char)(reference >> 8);
        *high = (char)(reference >> 16);
        middle += reference >> 7 & 1;
        high += reference >> 15 & 1;
    }
    columns[0].size += count;
    columns[1].size = (size_t)(middle - columns[1].data);
    columns[2].size = (size_t)(high - columns[2].data);
}

/* A clock runs evenly between two breaks, so the range need only be extended at a break. */
static void break_clock(struct encoder *encoder, uint64_t clock, uint64_t time_ns) {
    struct segment_range *range = &encoder->range;
    range->only_timed_samples &= time_ns != UNKNOWN;
    range->earliest = MIN(range->earliest, time_ns);
    range->latest = MAX(range->latest, clock == UNKNOWN ? 0 : clock);
}

static void add_values(struct encoder *encoder, const struct batch *batch,
                       const struct event *event) {
    for (size_t i = 0; i < value_count(event->detail); i++) {
        uint64_t *last = MEMO(&encoder->last_values, uint64_t, value_name(event->detail, i));
        uint64_t value = (uint64_t)batch_value(batch, event, i);
        if (!last)
            return;
        buffer_add_varint(&encoder->columns[COLUMN_VALUE], zigzag(value - *last));
        *last = value;
    }
}

/* Details are numbered in order of first use, so that use needs no number. */
static uint32_t reference_to(uint32_t id, uint32_t *last_new) {
    uint32_t reference = id & -(uint32_t)(id <= *last_new);
    *last_new = MAX(*last_new, id);
    return reference;
}

/* The references of the rows that one call adds. */
struct references {
    uint32_t items[BATCH_ITEMS];
    size_t count;
};

/* Takes any event. */
static void take_event(struct encoder *encoder, const struct batch *batch,
                       const struct event *event, uint32_t id, struct references *references) {
    const struct detail *detail = event->detail;
    uint64_t *clock = &encoder->clocks[clock_of(detail)];
    uint64_t lateness = event->time_ns - *clock;
    if (lateness || !*clock)
        break_clock(encoder, *clock, event->time_ns);
    *clock = time_after(event->time_ns, event->count, detail->period_ns);
    encoder->samples += detail->type == TRACEMILL_SAMPLE ? event->count : 0;
    if (id == encoder->last_detail && !lateness && is_plain(detail)) {
        encoder->last_count += event->count;
        return;
    }
    add_count(encoder, encoder->rows - 1, encoder->last_count);
    if (lateness) {
        add_skip(&encoder->columns[COLUMN_TIME_SKIP], &encoder->next_timed_row, encoder->rows);
        buffer_add_centesimal(&encoder->columns[COLUMN_TIME], (int64_t)lateness);
    }
    if (!is_plain(detail))
        add_values(encoder, batch, event);
    references->items[references->count++] = reference_to(id, &encoder->last_new_detail);
    encoder->last_detail = id;
    encoder->last_count = event->count;
    encoder->rows++;
}

/* The hot path: steady samples that come on time. Returns the first event that is none. */
static const struct event *take_steady_samples(struct encoder *encoder, const struct event *event,
                                               const struct event *end,
                                               const struct known_detail *all_known,
                                               struct references *references) {
    uint64_t clock = encoder->clocks[encoder->pace.clock];
    uint64_t step = clock == UNKNOWN ? 0 : encoder->pace.period_ns;
    uint64_t last_count = encoder->last_count;
    uint64_t samples = 0;
    uint32_t last = encoder->last_detail;
    uint32_t last_new = encoder->last_new_detail;
    size_t added = references->count;
    size_t first_row = encoder->rows - added;
    if (!clock)
        return event;
    for (; event < end; event++) {
        struct known_detail known = all_known[event->detail_id];
        if (!known.is_steady || event->time_ns != clock)
            break;
        clock += event->count * step;
        samples += event->count;
        if (known.id == last) {
            last_count += event->count;
            continue;
        }
        if (last_count > 1)
            add_count(encoder, first_row + added - 1, last_count);
        references->items[added++] = reference_to(last = known.id, &last_new);
        last_count = event->count;
    }
    encoder->clocks[encoder->pace.clock] = clock;
    encoder->last_count = last_count;
    encoder->samples += samples;
    encoder->last_detail = last;
    encoder->last_new_detail = last_new;
    encoder->rows = first_row + added;
    references->count = added;
    return event;
}

/*
 * Adds the new details first: their cache misses then overlap, and the loop over events has no
 * branch that is hard to predict. Returns how many of the events the block has room for.
 */
static size_t learn_details(struct encoder *encoder, const struct event *events, size_t count,
                            struct known_detail *all_known) {
    uint16_t unknown[BATCH_ITEMS] = {0};
    size_t unknown_count = 0;
    for (size_t i = 0; i < count; i++) {
        unknown[unknown_count] = (uint16_t)i;
        unknown_count += !all_known[events[i].detail_id].id;
    }
    for (size_t i = 0; i < unknown_count; i++) {
        const struct stack *stack = events[unknown[i]].detail->stack;
        __builtin_prefetch(stack);
        __builtin_prefetch(events[unknown[i]].detail->sample.code + CODE_BYTES - 1);
    }
    for (size_t i = 0; i < unknown_count; i++) {
        const struct stack *stack = events[unknown[i]].detail->stack;
        __builtin_prefetch(stack ? stack->frame : NULL);
    }
    for (size_t i = 0; i < unknown_count; i++) {
        const struct event *event = &events[unknown[i]];
        if (tables_fill_block(encoder))
            return unknown[i];
        if (!all_known[event->detail_id].id)
            all_known[event->detail_id] = learn_detail(encoder, event->detail);
    }
    return count;
}

size_t encoder_add(struct encoder *encoder, const struct batch *batch, size_t first) {
    const struct event *events = batch->events.items + first;
    size_t available =
        MIN(batch->events.count - first, MIN(BATCH_ITEMS, BLOCK_EVENTS - encoder->rows));
    struct memo *memo = cache_memo(&encoder->known, batch->tables);
    if (!MEMO_AT(memo, struct known_detail, pool_count(&batch->tables->details)))
        return available;
    struct known_detail *all_known = MEMO_AT(memo, struct known_detail, 0);
    if (!encoder->segment_rows && !encoder->rows)
        encoder->range = (struct segment_range){.earliest = UNKNOWN, .only_timed_samples = true};

    available =
        tables_fill_block(encoder) ? 0 : learn_details(encoder, events, available, all_known);
    struct references references;
    references.count = 0;
    const struct event *end = events + available;
    while ((events = take_steady_samples(encoder, events, end, all_known, &references)) < end) {
        take_event(encoder, batch, events, all_known[events->detail_id].id, &references);
        events++;
    }
    add_references(&encoder->columns[COLUMN_EVENT_LOW], references.items, references.count);
    for (size_t i = 0; i < CLOCKS; i++)
        if (encoder->clocks[i] != UNKNOWN)
            encoder->range.latest = MAX(encoder->range.latest, encoder->clocks[i]);
    return available;
}

void encoder_end_block(struct encoder *encoder) {
    add_count(encoder, encoder->rows - 1, encoder->last_count);
    encoder->segment_rows += encoder->rows;
    encoder->weight_before = encoder->tables.weight;
    encoder->rows = encoder->next_counted_row = encoder->next_timed_row = 0;
    encoder->samples = encoder->last_count = encoder->last_detail = 0;
}

bool encoder_segment_is_full(const struct encoder *encoder) {
    return encoder->segment_rows >= SEGMENT_EVENTS || encoder->tables.weight >= RESTART_WEIGHT;
}

void encoder_restart(struct encoder *encoder) {
    table_encoder_restart(&encoder->tables);
    cache_clear(&encoder->known);
    memo_clear(&encoder->last_values);
    encoder->pace = (struct pace){0};
    memset(encoder->clocks, 0, sizeof encoder->clocks);
    encoder->segment_rows = encoder->weight_before = encoder->last_new_detail = 0;
}

void encoder_free(struct encoder *encoder) {
    table_encoder_free(&encoder->tables);
    cache_free(&encoder->known);
    memo_free(&encoder->last_values);
    for (size_t i = 0; i < COLUMNS; i++)
        buffer_free(&encoder->columns[i]);
}
