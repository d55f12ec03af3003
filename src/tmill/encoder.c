#include "tmill/encoder.h"

#include "tmill/centesimal.h"

/* A block ends early once it brings this much that is new, to stay far below MAX_BLOCK_BYTES. */
enum { BLOCK_WEIGHT = 6 * MIB };

/* All that the loop over events needs of a detail, so that it touches no other memory. */
struct known_detail {
    uint64_t period_ns;
    uint32_t id;
    uint8_t clock;
    bool is_sample, is_plain; /* a plain one is a sample with no values */
};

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

static struct known_detail learn_detail(struct encoder *encoder, const struct detail *detail) {
    encoder->tables.columns = encoder->columns;
    encoder->range.only_timed_samples &= detail->type == TRACEMILL_SAMPLE;
    return (struct known_detail){detail->period_ns, table_encoder_add(&encoder->tables, detail),
                                 clock_of(detail), detail->type == TRACEMILL_SAMPLE,
                                 detail->type == TRACEMILL_SAMPLE && !detail->quantities};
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
        unsigned has_middle = reference >= 1 << 7;
        unsigned has_high = reference >= 1 << 14;
        low[i] = (char)((reference & 0x7f) | has_middle << 7);
        *middle = (char)((reference >> 7 & 0x7f) | has_high << 7);
        *high = (char)(reference >> 14);
        middle += has_middle;
        high += has_high;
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
static uint32_t reference_to(uint32_t id, uint32_t *details_used) {
    uint32_t is_first_use = id > *details_used;
    *details_used += is_first_use;
    return id & (is_first_use - 1);
}

/* Takes any event. Returns whether it made a row, whose reference is then set. */
static bool take_event(struct encoder *encoder, const struct batch *batch,
                       const struct event *event, const struct known_detail *known,
                       uint32_t *reference) {
    uint64_t *clock = &encoder->clocks[known->clock];
    uint64_t lateness = event->time_ns - *clock;
    if (lateness || !*clock)
        break_clock(encoder, *clock, event->time_ns);
    *clock = time_after(event->time_ns, event->count, known->period_ns);
    encoder->samples += known->is_sample ? event->count : 0;
    if (known->id == encoder->last_detail && !lateness && known->is_plain) {
        encoder->last_count += event->count;
        return false;
    }
    add_count(encoder, encoder->rows - 1, encoder->last_count);
    if (lateness) {
        add_skip(&encoder->columns[COLUMN_TIME_SKIP], &encoder->next_timed_row, encoder->rows);
        buffer_add_centesimal(&encoder->columns[COLUMN_TIME], (int64_t)lateness);
    }
    if (!known->is_plain)
        add_values(encoder, batch, event);
    *reference = reference_to(known->id, &encoder->details_used);
    encoder->last_detail = known->id;
    encoder->last_count = event->count;
    encoder->rows++;
    return true;
}

/* The hot path: single samples that go on at the `pace` of the last. Each makes a row. */
static size_t take_steady_samples(struct encoder *encoder, const struct event *events, size_t count,
                                  const struct known_detail *all_known, struct known_detail pace,
                                  uint32_t *restrict references) {
    uint64_t clock = encoder->clocks[pace.clock];
    uint64_t step = clock == UNKNOWN ? 0 : pace.period_ns;
    uint32_t last = encoder->last_detail;
    uint32_t used = encoder->details_used;
    size_t taken = 0;
    if (encoder->last_count != 1)
        return 0;
    for (; taken < count; taken++, clock += step) {
        const struct known_detail *known = &all_known[events[taken].detail_id];
        if (events[taken].time_ns != clock || events[taken].count != 1 || !known->is_plain ||
            known->period_ns != pace.period_ns || known->clock != pace.clock || known->id == last)
            break;
        references[taken] = reference_to(last = known->id, &used);
    }
    encoder->clocks[pace.clock] = clock;
    encoder->last_detail = last;
    encoder->details_used = used;
    encoder->rows += taken;
    encoder->samples += taken;
    return taken;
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
    uint32_t references[BATCH_ITEMS];
    size_t added = 0;
    size_t taken = 0;
    while (taken < available) {
        const struct known_detail *known = &all_known[events[taken].detail_id];
        added += take_event(encoder, batch, &events[taken++], known, &references[added]);
        size_t steady = take_steady_samples(encoder, &events[taken], available - taken, all_known,
                                            *known, &references[added]);
        taken += steady;
        added += steady;
    }
    add_references(&encoder->columns[COLUMN_EVENT_LOW], references, added);
    for (size_t i = 0; i < CLOCKS; i++)
        if (encoder->clocks[i] != UNKNOWN)
            encoder->range.latest = MAX(encoder->range.latest, encoder->clocks[i]);
    return taken;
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
    memset(encoder->clocks, 0, sizeof encoder->clocks);
    encoder->segment_rows = encoder->weight_before = encoder->details_used = 0;
}

void encoder_free(struct encoder *encoder) {
    table_encoder_free(&encoder->tables);
    cache_free(&encoder->known);
    memo_free(&encoder->last_values);
    for (size_t i = 0; i < COLUMNS; i++)
        buffer_free(&encoder->columns[i]);
}
