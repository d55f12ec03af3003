#include "tmill/table_encoder.h"

static uint32_t number_of(struct table_encoder *encoder, enum table table, const void *entry) {
    const uint32_t *number = entry ? MEMO(&encoder->numbers[table], uint32_t, entry) : NULL;
    return number ? *number : 0;
}

/* Numbers the entry if it has no number yet, in which case the caller must add it. */
static bool is_new(struct table_encoder *encoder, enum table table, const void *entry) {
    uint32_t *number = entry ? MEMO(&encoder->numbers[table], uint32_t, entry) : NULL;
    if (!number || *number)
        return false;
    *number = ++encoder->counts[table];
    encoder->weight += ENTRY_WEIGHT;
    return true;
}

static void put(struct table_encoder *encoder, enum column column, uint64_t value) {
    buffer_add_varint(&encoder->columns[column], value);
}

static void put_link(struct table_encoder *encoder, enum column column, enum table table,
                     const void *entry) {
    uint64_t number = number_of(encoder, table, entry);
    uint64_t *highest = &encoder->prediction.highest_link[column];
    put(encoder, column, number > *highest ? 2 * (number - *highest) - 1 : 2 * number);
    *highest = MAX(*highest, number);
}

static void put_difference(struct table_encoder *encoder, enum column column, uint64_t *previous,
                           uint64_t value) {
    put(encoder, column, zigzag(value - *previous));
    *previous = value;
}

static void add_string(struct table_encoder *encoder, const char *string) {
    if (!is_new(encoder, TABLE_STRINGS, string))
        return;
    encoder->weight += pool_key_size(string);
    put(encoder, COLUMN_STRING_SIZE, pool_key_size(string));
    buffer_add_span(&encoder->columns[COLUMN_STRING_BYTES], pool_span(string));
}

static void add_list(struct table_encoder *encoder, const char *const *values) {
    if (!is_new(encoder, TABLE_LISTS, values))
        return;
    encoder->weight += value_count(values) * VALUE_WEIGHT;
    put(encoder, COLUMN_LIST_SIZE, value_count(values));
    for (size_t i = 0; i < value_count(values); i++) {
        add_string(encoder, values[i]);
        put_link(encoder, COLUMN_LIST_ITEM, TABLE_STRINGS, values[i]);
    }
}

static void add_thread(struct table_encoder *encoder, const struct thread *thread) {
    if (!is_new(encoder, TABLE_THREADS, thread))
        return;
    add_string(encoder, thread->process);
    add_string(encoder, thread->name);
    put(encoder, COLUMN_THREAD, thread->pid + 1); /* UNKNOWN wraps to 0 */
    put(encoder, COLUMN_THREAD, thread->tid + 1);
    put_link(encoder, COLUMN_THREAD, TABLE_STRINGS, thread->process);
    put_link(encoder, COLUMN_THREAD, TABLE_STRINGS, thread->name);
}

static void add_frame(struct table_encoder *encoder, const struct frame *frame) {
    if (!is_new(encoder, TABLE_FRAMES, frame))
        return;
    add_string(encoder, frame->function);
    add_string(encoder, frame->module);
    add_string(encoder, frame->file);
    put(encoder, COLUMN_FRAME_FLAGS, frame->flags);
    if (frame->flags & FRAME_HAS_ADDRESS)
        put_difference(encoder, COLUMN_FRAME_ADDRESS, &encoder->prediction.frame_address,
                       frame->address);
    put_link(encoder, COLUMN_FRAME_FUNCTION, TABLE_STRINGS, frame->function);
    put_link(encoder, COLUMN_FRAME_MODULE, TABLE_STRINGS, frame->module);
    put_link(encoder, COLUMN_FRAME_FILE, TABLE_STRINGS, frame->file);
    put(encoder, COLUMN_FRAME_LINE, frame->line);
}

/* Callers come first, so a new stack's caller is most often the entry just before it. */
static void add_stack(struct table_encoder *encoder, const struct stack *stack) {
    for (; stack && !number_of(encoder, TABLE_STACKS, stack); stack = stack->caller)
        VECTOR_PUSH(&encoder->path, stack);
    while (encoder->path.count) {
        stack = encoder->path.items[--encoder->path.count];
        uint32_t caller = number_of(encoder, TABLE_STACKS, stack->caller);
        if (!is_new(encoder, TABLE_STACKS, stack))
            continue;
        add_frame(encoder, stack->frame);
        put(encoder, COLUMN_STACK_CALLER, caller ? encoder->counts[TABLE_STACKS] - caller : 0);
        put_link(encoder, COLUMN_STACK_FRAME, TABLE_FRAMES, stack->frame);
    }
}

static void put_numbers(struct table_encoder *encoder, const struct detail *detail) {
    if (detail->period_ns)
        put(encoder, COLUMN_DETAIL_PERIOD, detail->period_ns);
    if (detail->flags & DETAIL_HAS_CPU)
        put(encoder, COLUMN_DETAIL_CPU, detail->cpu);
    if (detail->flags & DETAIL_HAS_ADDRESS)
        put_difference(encoder, COLUMN_DETAIL_ADDRESS, &encoder->prediction.detail_address,
                       detail->address);
    if (detail->flags & DETAIL_HAS_SIZE)
        put(encoder, COLUMN_DETAIL_SIZE, detail->size);
    if (detail->flags & DETAIL_HAS_DEPTH)
        put(encoder, COLUMN_DETAIL_DEPTH, detail->depth);
    if (detail->flags & DETAIL_HAS_CODE) {
        buffer_add(&encoder->columns[COLUMN_DETAIL_CODE], detail->code, CODE_BYTES);
        buffer_add_little_endian(&encoder->columns[COLUMN_DETAIL_CODE], detail->checksum, 4);
    }
}

uint32_t table_encoder_add(struct table_encoder *encoder, const struct detail *detail) {
    add_thread(encoder, detail->thread);
    add_stack(encoder, detail->stack);
    add_string(encoder, detail->text);
    add_list(encoder, detail->values);
    put(encoder, COLUMN_DETAIL_TYPE, detail->type);
    put(encoder, COLUMN_DETAIL_FIELDS,
        detail->flags | (detail->thread ? FIELD_THREAD : 0U) | (detail->stack ? FIELD_STACK : 0U) |
            (detail->text ? FIELD_TEXT : 0U) | (detail->values ? FIELD_LIST : 0U) |
            (detail->period_ns ? FIELD_PERIOD : 0U));
    if (detail->thread)
        put_link(encoder, COLUMN_DETAIL_THREAD, TABLE_THREADS, detail->thread);
    if (detail->stack)
        put_link(encoder, COLUMN_DETAIL_STACK, TABLE_STACKS, detail->stack);
    if (detail->text)
        put_link(encoder, COLUMN_DETAIL_TEXT, TABLE_STRINGS, detail->text);
    if (detail->values)
        put_link(encoder, COLUMN_DETAIL_LIST, TABLE_LISTS, detail->values);
    put_numbers(encoder, detail);
    encoder->weight += ENTRY_WEIGHT;
    return ++encoder->detail_count;
}

void table_encoder_restart(struct table_encoder *encoder) {
    for (size_t table = 0; table < TABLES; table++) {
        memo_clear(&encoder->numbers[table]);
        encoder->counts[table] = 0;
    }
    encoder->weight = encoder->detail_count = 0;
    encoder->prediction = (struct prediction){0};
}

void table_encoder_free(struct table_encoder *encoder) {
    for (size_t table = 0; table < TABLES; table++)
        memo_free(&encoder->numbers[table]);
    VECTOR_FREE(&encoder->path);
}
