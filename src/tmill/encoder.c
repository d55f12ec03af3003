#include "tmill/encoder.h"

/* A block ends early once it brings this much that is new, to stay far below MAX_BLOCK_BYTES. */
enum { BLOCK_WEIGHT = 6 * MIB };

/* All that the loop over events needs of a detail, so that it touches no other memory. */
struct known_detail {
    uint64_t period_ns;
    uint32_t id;
    uint8_t clock;
    bool is_sample;
};

static void add_sparse(struct sparse_column *column, size_t row, uint64_t value) {
    buffer_add_varint(&column->skips, row - column->next_row);
    buffer_add_varint(&column->values, value);
    column->next_row = row + 1;
}

static void close_last_row(struct encoder *encoder) {
    if (encoder->last_count > 1)
        add_sparse(&encoder->counts, encoder->rows - 1, encoder->last_count);
}

/* Copies the detail into the segment. `reference` becomes 0 if it is new there. */
static bool learn_detail(struct encoder *encoder, const struct detail *detail,
                         struct known_detail *known, uint32_t *reference) {
    size_t before = pool_count(&encoder->copier.tables.details);
    uint32_t id = pool_id(copy_detail(&encoder->copier, detail));
    *known = (struct known_detail){detail->period_ns, id, detail->cpu % CLOCKS,
                                   detail->type == TRACEMILL_SAMPLE};
    *reference = id > before ? 0 : id;
    return id;
}

static bool reserve_references(struct encoder *encoder, size_t count) {
    return buffer_reserve(&encoder->references[0], count) &&
           buffer_reserve(&encoder->references[1], count) &&
           buffer_reserve(&encoder->references[2], count);
}

/*
 * Each of the three bytes goes to a column of its own, where a Huffman code alone comes close to
 * the entropy. No branches: how long a reference is cannot be predicted.
 */
static inline void add_reference(struct buffer columns[3], uint32_t reference) {
    unsigned has_middle = reference >= 1 << 7;
    unsigned has_high = reference >= 1 << 14;
    size_t low = columns[0].size;
    size_t middle = columns[1].size;
    size_t high = columns[2].size;
    columns[0].data[low] = (char)((reference & 0x7f) | has_middle << 7);
    columns[1].data[middle] = (char)((reference >> 7 & 0x7f) | has_high << 7);
    columns[2].data[high] = (char)(reference >> 14);
    columns[0].size = low + 1;
    columns[1].size = middle + has_middle;
    columns[2].size = high + has_high;
}

static bool tables_fill_block(const struct encoder *encoder) {
    uint64_t weight = encoder->copier.tables.weight;
    return encoder->rows &&
           (weight - encoder->weight_written >= BLOCK_WEIGHT || weight >= RESTART_WEIGHT);
}

static inline void extend_range(struct segment_range *range, const struct event *event,
                                struct known_detail known) {
    if (!known.is_sample || event->time_ns == UNKNOWN) {
        range->only_timed_samples = false;
        return;
    }
    range->earliest = MIN(range->earliest, event->time_ns);
    range->latest = MAX(range->latest, event->time_ns + (event->count - 1) * known.period_ns);
}

size_t encoder_add(struct encoder *encoder, const struct batch *batch, size_t first) {
    size_t available = batch->events.count - first;
    if (memo_follow(&encoder->known, batch->tables->generation))
        copier_forget(&encoder->copier);
    struct known_detail *all_known =
        memo_at(&encoder->known, pool_count(&batch->tables->details), sizeof *all_known);
    if (!all_known || !reserve_references(encoder, available))
        return available;
    all_known = memo_at(&encoder->known, 0, sizeof *all_known);
    if (!encoder->segment_rows && !encoder->rows)
        encoder->range = (struct segment_range){.earliest = UNKNOWN, .only_timed_samples = true};

    struct segment_range range = encoder->range;
    uint64_t samples = 0;
    bool full = tables_fill_block(encoder);
    size_t taken = 0;
    for (; taken < available; taken++) {
        const struct event *event = &batch->events.items[first + taken];
        struct known_detail *slot = &all_known[pool_id(event->detail)];
        uint32_t reference = slot->id;
        if (full || encoder->rows == BLOCK_EVENTS)
            break;
        if (!reference && !learn_detail(encoder, event->detail, slot, &reference))
            continue;
        struct known_detail known = *slot;
        uint64_t *clock = &encoder->prediction.clocks[known.clock];
        uint64_t lateness = event->time_ns - *clock;
        *clock = time_after(event->time_ns, event->count, known.period_ns);
        samples += known.is_sample ? event->count : 0;
        extend_range(&range, event, known);

        if (known.id == encoder->last_detail && !lateness && known.is_sample) {
            encoder->last_count += event->count;
            continue;
        }
        close_last_row(encoder);
        if (lateness)
            add_sparse(&encoder->times, encoder->rows, zigzag(lateness));
        add_reference(encoder->references, reference);
        encoder->last_detail = known.id;
        encoder->last_count = event->count;
        encoder->rows++;
        full = !reference && tables_fill_block(encoder);
    }
    encoder->range = range;
    encoder->samples += samples;
    return taken;
}

static void add_link(struct encoder *encoder, struct buffer *column, enum table table,
                     const void *entry) {
    uint64_t id = pool_id(entry);
    uint64_t *highest = &encoder->prediction.highest_reference[table];
    buffer_add_varint(column, !id ? REFERENCE_NONE : id == *highest + 1 ? REFERENCE_NEXT : id + 1);
    *highest = MAX(*highest, id);
}

static void add_difference(struct buffer *column, uint64_t *previous, uint64_t value) {
    buffer_add_varint(column, zigzag(value - *previous));
    *previous = value;
}

static void add_string(struct encoder *encoder, struct buffer *columns, const void *string) {
    (void)encoder;
    buffer_add_varint(&columns[COLUMN_STRING_SIZE], pool_key_size(string));
    buffer_add_span(&columns[COLUMN_STRING_BYTES], pool_span(string));
}

static void add_list(struct encoder *encoder, struct buffer *columns, const void *entry) {
    const char *const *values = entry;
    buffer_add_varint(&columns[COLUMN_LIST_SIZE], value_count(values));
    for (size_t i = 0; i < value_count(values); i++)
        add_link(encoder, &columns[COLUMN_LIST_ITEM], TABLE_STRINGS, values[i]);
}

static void add_thread(struct encoder *encoder, struct buffer *columns, const void *entry) {
    const struct thread *thread = entry;
    buffer_add_varint(&columns[COLUMN_THREAD], thread->pid + 1); /* UNKNOWN wraps to 0 */
    buffer_add_varint(&columns[COLUMN_THREAD], thread->tid + 1);
    add_link(encoder, &columns[COLUMN_THREAD], TABLE_STRINGS, thread->process);
    add_link(encoder, &columns[COLUMN_THREAD], TABLE_STRINGS, thread->name);
}

static void add_frame(struct encoder *encoder, struct buffer *columns, const void *entry) {
    const struct frame *frame = entry;
    buffer_add_byte(&columns[COLUMN_FRAME_FLAGS], frame->flags);
    if (frame->flags & FRAME_HAS_ADDRESS)
        add_difference(&columns[COLUMN_FRAME_ADDRESS], &encoder->prediction.frame_address,
                       frame->address);
    add_link(encoder, &columns[COLUMN_FRAME_FUNCTION], TABLE_STRINGS, frame->function);
    add_link(encoder, &columns[COLUMN_FRAME_MODULE], TABLE_STRINGS, frame->module);
    add_link(encoder, &columns[COLUMN_FRAME_FILE], TABLE_STRINGS, frame->file);
    buffer_add_varint(&columns[COLUMN_FRAME_LINE], frame->line);
}

static void add_stack(struct encoder *encoder, struct buffer *columns, const void *entry) {
    const struct stack *stack = entry;
    buffer_add_varint(&columns[COLUMN_STACK_CALLER],
                      stack->caller ? pool_id(stack) - pool_id(stack->caller) : 0);
    add_link(encoder, &columns[COLUMN_STACK_FRAME], TABLE_FRAMES, stack->frame);
}

static void add_detail(struct encoder *encoder, struct buffer *columns,
                       const struct detail *detail) {
    unsigned fields = detail->flags | (detail->thread ? FIELD_THREAD : 0U) |
                      (detail->stack ? FIELD_STACK : 0U) | (detail->text ? FIELD_TEXT : 0U) |
                      (detail->values ? FIELD_LIST : 0U) | (detail->period_ns ? FIELD_PERIOD : 0U);
    buffer_add_byte(&columns[COLUMN_DETAIL_TYPE], detail->type);
    buffer_add_varint(&columns[COLUMN_DETAIL_FIELDS], fields);
    if (fields & FIELD_THREAD)
        add_link(encoder, &columns[COLUMN_DETAIL_THREAD], TABLE_THREADS, detail->thread);
    if (fields & FIELD_STACK)
        add_link(encoder, &columns[COLUMN_DETAIL_STACK], TABLE_STACKS, detail->stack);
    if (fields & FIELD_TEXT)
        add_link(encoder, &columns[COLUMN_DETAIL_TEXT], TABLE_STRINGS, detail->text);
    if (fields & FIELD_LIST)
        add_link(encoder, &columns[COLUMN_DETAIL_LIST], TABLE_LISTS, detail->values);
    if (fields & FIELD_PERIOD)
        buffer_add_varint(&columns[COLUMN_DETAIL_PERIOD], detail->period_ns);
    if (fields & DETAIL_HAS_CPU)
        buffer_add_varint(&columns[COLUMN_DETAIL_CPU], detail->cpu);
    if (fields & DETAIL_HAS_ADDRESS)
        add_difference(&columns[COLUMN_DETAIL_ADDRESS], &encoder->prediction.detail_address,
                       detail->address);
    if (fields & DETAIL_HAS_SIZE)
        buffer_add_varint(&columns[COLUMN_DETAIL_SIZE], detail->size);
    if (fields & DETAIL_HAS_DEPTH)
        buffer_add_varint(&columns[COLUMN_DETAIL_DEPTH], detail->depth);
    if (fields & DETAIL_HAS_CODE) {
        buffer_add(&columns[COLUMN_DETAIL_CODE], detail->code, CODE_BYTES);
        buffer_add_little_endian(&columns[COLUMN_DETAIL_CODE], detail->checksum, 4);
    }
}

static void add_new_entries(struct encoder *encoder, struct buffer *columns) {
    const struct tables *tables = &encoder->copier.tables;
    const struct {
        const struct pool *pool;
        void (*add)(struct encoder *, struct buffer *, const void *);
    } kinds[TABLES] = {{&tables->strings, add_string},
                       {&tables->value_lists, add_list},
                       {&tables->threads, add_thread},
                       {&tables->frames, add_frame},
                       {&tables->stacks, add_stack}};
    for (size_t table = 0; table < TABLES; table++)
        while (encoder->written[table] < pool_count(kinds[table].pool))
            kinds[table].add(encoder, columns,
                             pool_at(kinds[table].pool, ++encoder->written[table]));
    while (encoder->details_written < pool_count(&tables->details))
        add_detail(encoder, columns, pool_at(&tables->details, ++encoder->details_written));
    encoder->weight_written = tables->weight;
}

static void swap(struct buffer *a, struct buffer *b) {
    struct buffer held = *a;
    *a = *b;
    *b = held;
}

void encoder_take_block(struct encoder *encoder, struct buffer columns[COLUMNS]) {
    close_last_row(encoder);
    add_new_entries(encoder, columns);
    for (size_t i = 0; i < COUNT_OF(encoder->references); i++)
        swap(&columns[COLUMN_EVENT_LOW + i], &encoder->references[i]);
    swap(&columns[COLUMN_COUNT_SKIP], &encoder->counts.skips);
    swap(&columns[COLUMN_COUNT], &encoder->counts.values);
    swap(&columns[COLUMN_TIME_SKIP], &encoder->times.skips);
    swap(&columns[COLUMN_TIME], &encoder->times.values);
    encoder->segment_rows += encoder->rows;
    encoder->rows = encoder->counts.next_row = encoder->times.next_row = 0;
    encoder->samples = encoder->last_count = encoder->last_detail = 0;
}

bool encoder_segment_is_full(const struct encoder *encoder) {
    return encoder->segment_rows >= SEGMENT_EVENTS ||
           encoder->copier.tables.weight >= RESTART_WEIGHT;
}

void encoder_restart(struct encoder *encoder) {
    tables_restart(&encoder->copier.tables);
    copier_forget(&encoder->copier);
    memo_clear(&encoder->known);
    encoder->prediction = (struct prediction){0};
    memset(encoder->written, 0, sizeof encoder->written);
    encoder->details_written = encoder->segment_rows = encoder->weight_written = 0;
}

void encoder_free(struct encoder *encoder) {
    copier_free(&encoder->copier);
    memo_free(&encoder->known);
    for (size_t i = 0; i < COUNT_OF(encoder->references); i++)
        buffer_free(&encoder->references[i]);
    buffer_free(&encoder->counts.skips);
    buffer_free(&encoder->counts.values);
    buffer_free(&encoder->times.skips);
    buffer_free(&encoder->times.values);
}
