/* The new entries of the tables, which come first in an events block of either version. */
#pragma once

#include "tmill/decoder.h"

enum decode_result decoder_read_tables(struct decoder *decoder);

/* stack_decoder.c: a detail's stack, with the frames and the stacks that are new in it. */
const struct stack *decoder_take_stack(struct decoder *decoder);

/* Version 1 has them ahead of the details. */
void decoder_read_v1_stacks(struct decoder *decoder);

static inline bool decoder_is_sound(const struct decoder *decoder) {
    return !decoder->malformed && !decoder->is_too_deep && decoder->weight <= MAX_TABLE_WEIGHT;
}

static inline bool decoder_has_more(const struct decoder *decoder, enum column column) {
    return decoder->columns[column].rest.size && decoder_is_sound(decoder);
}

static inline uint64_t decoder_take(struct decoder *decoder, enum column column, uint64_t maximum) {
    uint64_t value = cursor_bounded(&decoder->columns[column], maximum);
    decoder->malformed |= decoder->columns[column].failed;
    return value;
}

static inline const void *decoder_entry(struct decoder *decoder, enum table table,
                                        uint64_t number) {
    bool is_defined = number - 1 < decoder->entries[table].count;
    decoder->malformed |= !is_defined;
    return is_defined ? decoder->entries[table].items[number - 1] : NULL;
}

static inline const void *decoder_take_link(struct decoder *decoder, enum column column,
                                            enum table table) {
    uint64_t link = decoder_take(decoder, column, UINT32_MAX);
    uint64_t *highest = &decoder->prediction.highest_link[column];
    uint64_t number = link % 2 ? *highest + (link + 1) / 2 : link / 2;
    *highest = MAX(*highest, number);
    return link ? decoder_entry(decoder, table, number) : NULL;
}

static inline const void *decoder_define(struct decoder *decoder, enum table table,
                                         const void *entry) {
    decoder->weight += ENTRY_WEIGHT;
    decoder->malformed |= !entry;
    VECTOR_PUSH(&decoder->entries[table], entry);
    return entry;
}

/* Version 1 knew a module only by a string. */
static inline const struct module *decoder_v1_module(struct decoder *decoder, const char *path) {
    return path ? tables_module(decoder->tables, pool_span(path), span_of("")) : NULL;
}
