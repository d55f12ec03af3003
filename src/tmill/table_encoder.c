#include "tmill/table_encoder.h"

#include <endian.h>

static uint32_t number_of(struct table_encoder *encoder, enum table table, const void *entry) {
    const uint32_t *number = entry ? MEMO(&encoder->numbers[table], uint32_t, entry) : NULL;
    return number ? *number : 0;
}

/* Numbers the entry if it has no number yet, in which case the caller must add it. */
ALWAYS_INLINE bool is_new(struct table_encoder *encoder, enum table table, const void *entry) {
    uint32_t *number = entry ? MEMO(&encoder->numbers[table], uint32_t, entry) : NULL;
    if (!number || *number)
        return false;
    *number = ++encoder->counts[table];
    encoder->weight += ENTRY_WEIGHT;
    return true;
}

ALWAYS_INLINE void put(struct table_encoder *encoder, enum column column, uint64_t value) {
    buffer_add_varint(&encoder->columns[column], value);
}

ALWAYS_INLINE void put_link(struct table_encoder *encoder, enum column column, enum table table,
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

static void add_list(struct table_encoder *encoder, text_list values) {
    if (!is_new(encoder, TABLE_LISTS, values))
        return;
    encoder->weight += list_count(values) * ITEM_WEIGHT;
    put(encoder, COLUMN_LIST_SIZE, list_count(values));
    for (size_t i = 0; i < list_count(values); i++) {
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

static void add_module(struct table_encoder *encoder, const struct module *module) {
    if (!is_new(encoder, TABLE_MODULES, module))
        return;
    add_string(encoder, module->path);
    add_string(encoder, module->build_id);
    put_link(encoder, COLUMN_MODULE, TABLE_STRINGS, module->path);
    put_link(encoder, COLUMN_MODULE, TABLE_STRINGS, module->build_id);
}

static void add_mapping(struct table_encoder *encoder, const struct mapping *mapping) {
    if (!is_new(encoder, TABLE_MAPPINGS, mapping))
        return;
    add_module(encoder, mapping->module);
    put(encoder, COLUMN_MAPPING_FLAGS, mapping->flags);
    put_link(encoder, COLUMN_MAPPING_MODULE, TABLE_MODULES, mapping->module);
    if (mapping->flags & MAPPING_HAS_ADDRESS)
        put_difference(encoder, COLUMN_MAPPING_PLACE, &encoder->prediction.mapping_address,
                       mapping->address);
    if (mapping->flags & MAPPING_HAS_SIZE)
        put(encoder, COLUMN_MAPPING_PLACE, mapping->size);
    if (mapping->flags & MAPPING_HAS_OFFSET)
        put(encoder, COLUMN_MAPPING_PLACE, mapping->offset);
}

/* An unwinder that goes astray takes text for an address. Compression finds what repeats in it. */
static bool is_no_address(uint64_t place) {
    return (uint16_t)((place >> 48) + 1) > 1;
}

static void put_place(struct table_encoder *encoder, const struct frame *frame) {
    struct places *places = &encoder->places;
    uint64_t base = 0;
    enum column column = places_predict(places, frame, &base);
    places_note(places, frame);
    if (column == COLUMN_FRAME_ADDRESS && is_no_address(frame->address)) {
        put(encoder, COLUMN_FRAME_REGION, WHOLE_PLACE);
        buffer_add_little_endian(&encoder->columns[COLUMN_FRAME_WHOLE_PLACE], frame->address, 8);
        return;
    }
    if (column == COLUMN_FRAME_ADDRESS) {
        size_t region = places_nearest(places, frame->address);
        put(encoder, COLUMN_FRAME_REGION, region);
        base = places->recent[region];
        places_note_recent(places, region, frame->address);
    }
    put(encoder, column, zigzag(frame->address - base));
}
static void put_frame(struct table_encoder *encoder, enum column flags, const struct frame *frame) {
    bool has_source = frame->file || frame->line;
    put(encoder, flags,
        (frame->flags & FRAME_FIELD_FLAGS) |
            (frame->flags & FRAME_LOOSE_LINE ? FRAME_FIELD_LOOSE_LINE : 0U) |
            (frame->flags & FRAME_STRAY ? FRAME_FIELD_STRAY : 0U) |
            (frame->function ? FRAME_FIELD_FUNCTION : 0U) |
            (frame->mapping ? FRAME_FIELD_MAPPING : 0U) | (has_source ? FRAME_FIELD_SOURCE : 0U) |
            (frame->homonym ? FRAME_FIELD_HOMONYM : 0U));
    if (frame->flags & (FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET))
        put_place(encoder, frame);
    if (frame->function) {
        add_string(encoder, frame->function);
        put_link(encoder, COLUMN_FRAME_FUNCTION, TABLE_STRINGS, frame->function);
    }
    if (frame->mapping) {
        add_mapping(encoder, frame->mapping);
        put_link(encoder, COLUMN_FRAME_MAPPING, TABLE_MAPPINGS, frame->mapping);
    }
    if (has_source) {
        add_string(encoder, frame->file);
        put_link(encoder, COLUMN_FRAME_FILE, TABLE_STRINGS, frame->file);
        put(encoder, COLUMN_FRAME_LINE, frame->line);
    }
    if (frame->homonym)
        put(encoder, COLUMN_FRAME_HOMONYM, frame->homonym);
}

/* Returns whether it ends the stack, which it does unless that is new. */
static bool put_step(struct table_encoder *encoder, const struct frame *callee,
                     const struct stack *stack) {
    struct step_columns columns = step_columns(callee);
    if (!stack) {
        put(encoder, columns.step, STEP_TO_NONE);
        return true;
    }
    const struct frame **usual = callee ? history_usual_caller(&encoder->history, callee) : NULL;
    uint32_t number = number_of(encoder, TABLE_STACKS, stack);
    size_t rank = number ? history_rank(&encoder->history, stack) : 0;
    uint64_t step = STEP_TO_FRAME + FRAME_SOURCES * rank;
    if (number && !rank) {
        put(encoder, columns.step, STEP_TO_NUMBER);
        put(encoder, COLUMN_STEP_STACK, number);
    } else if (usual && *usual == stack->frame) {
        put(encoder, columns.step, step + FRAME_AS_USUAL);
    } else if (is_new(encoder, TABLE_FRAMES, stack->frame)) {
        put(encoder, columns.step, step + FRAME_IS_NEW);
        put_frame(encoder, columns.frame_flags, stack->frame);
    } else {
        put(encoder, columns.step, step + FRAME_BY_NUMBER);
        put(encoder, columns.frame, number_of(encoder, TABLE_FRAMES, stack->frame));
    }
    if (usual)
        *usual = stack->frame;
    if (number)
        history_use(&encoder->history, stack);
    return number;
}

/* New stacks are numbered callers first, which is the order that a reader can make them in. */
static void put_stack(struct table_encoder *encoder, const struct stack *stack) {
    const struct frame *callee = NULL;
    for (; !put_step(encoder, callee, stack); callee = stack->frame, stack = stack->caller)
        VECTOR_PUSH(&encoder->path, stack);
    while (encoder->path.count) {
        stack = encoder->path.items[--encoder->path.count];
        is_new(encoder, TABLE_STACKS, stack);
        history_use(&encoder->history, stack);
    }
}

/* Each of these four returns the fields that it wrote. */
static uint32_t put_entry(struct table_encoder *encoder, uint32_t field, enum column column,
                          enum table table, const void *entry) {
    if (entry)
        put_link(encoder, column, table, entry);
    return entry ? field : 0;
}

static uint32_t put_wait(struct table_encoder *encoder, const struct wait *wait) {
    add_string(encoder, wait->object);
    put(encoder, COLUMN_DETAIL_WAIT, wait->kind);
    put(encoder, COLUMN_DETAIL_WAIT, wait->holder + 1);
    put_link(encoder, COLUMN_DETAIL_WAIT_OBJECT, TABLE_STRINGS, wait->object);
    return FIELD_WAIT;
}

static uint32_t put_entries(struct table_encoder *encoder, const struct detail *detail) {
    add_thread(encoder, detail->thread);
    uint32_t fields =
        put_entry(encoder, FIELD_THREAD, COLUMN_DETAIL_THREAD, TABLE_THREADS, detail->thread);
    if (detail->stack) {
        put_stack(encoder, detail->stack);
        fields |= FIELD_STACK;
    }
    if (is_load_or_unload(detail)) {
        add_mapping(encoder, detail->mapping);
        fields |= put_entry(encoder, FIELD_MAPPING, COLUMN_DETAIL_MAPPING, TABLE_MAPPINGS,
                            detail->mapping);
    } else if (detail->type != TRACEMILL_SAMPLE) {
        add_string(encoder, detail_text(detail));
        add_list(encoder, detail_list(detail));
        fields |=
            put_entry(encoder, FIELD_TEXT, COLUMN_DETAIL_TEXT, TABLE_STRINGS, detail_text(detail)) |
            put_entry(encoder, FIELD_LIST, COLUMN_DETAIL_LIST, TABLE_LISTS, detail_list(detail));
    } else if (detail_wait(detail)) {
        fields |= put_wait(encoder, detail_wait(detail));
    }
    if (!detail->quantities && !detail->labels)
        return fields;
    add_list(encoder, detail->quantities);
    add_list(encoder, detail->labels);
    return fields |
           put_entry(encoder, FIELD_QUANTITIES, COLUMN_DETAIL_QUANTITIES, TABLE_LISTS,
                     detail->quantities) |
           put_entry(encoder, FIELD_LABELS, COLUMN_DETAIL_LABELS, TABLE_LISTS, detail->labels);
}

static uint32_t put_numbers(struct table_encoder *encoder, const struct detail *detail) {
    uint32_t fields = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < COUNT_OF(flag_fields); i++)
        fields |= detail->flags & flag_fields[i].flag ? flag_fields[i].field : 0;
    fields |= detail->period_ns ? FIELD_PERIOD : 0;
    fields |= detail->type == TRACEMILL_FORK ? FIELD_PARENT : 0;
    if (fields & FIELD_PERIOD)
        put(encoder, COLUMN_DETAIL_PERIOD, detail->period_ns);
    if (fields & FIELD_CPU)
        put(encoder, COLUMN_DETAIL_CPU, detail->cpu);
    if (fields & FIELD_ADDRESS)
        put_difference(encoder, COLUMN_DETAIL_ADDRESS, &encoder->prediction.detail_address,
                       detail->sample.link);
    if (fields & FIELD_DEPTH)
        put(encoder, COLUMN_DETAIL_DEPTH, detail->call.depth);
    if (fields & FIELD_PARENT)
        put(encoder, COLUMN_DETAIL_PARENT, detail->parent_pid + 1);
    if (fields & FIELD_CODE) {
        buffer_add(&encoder->columns[COLUMN_DETAIL_CODE], detail->sample.code, CODE_BYTES);
        buffer_add(&encoder->columns[COLUMN_DETAIL_CODE],
                   &(uint32_t){htole32(detail->sample.checksum)}, 4);
    }
    return fields;
}

uint32_t table_encoder_add(struct table_encoder *encoder, const struct detail *detail) {
    uint32_t fields = put_entries(encoder, detail) | put_numbers(encoder, detail);
    put(encoder, COLUMN_DETAIL_TYPE, detail->type);
    put(encoder, COLUMN_DETAIL_FIELDS, fields);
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
    places_restart(&encoder->places);
    history_restart(&encoder->history);
}

void table_encoder_free(struct table_encoder *encoder) {
    for (size_t table = 0; table < TABLES; table++)
        memo_free(&encoder->numbers[table]);
    places_free(&encoder->places);
    history_free(&encoder->history);
    VECTOR_FREE(&encoder->path);
}
