/* Turns the columns of an events block back into events. */
#pragma once

#include "base/cursor.h"
#include "base/memo.h"
#include "model/batch.h"
#include "tmill/history.h"
#include "tmill/places.h"

/* All that the loop over events needs of a detail, so that it touches no other memory. */
struct decoded_detail {
    const struct detail *detail;
    uint64_t period_ns;
    uint32_t id;
    uint8_t clock;
    bool is_plain; /* a sample with no values */
};

/* A zeroed decoder is at the start of a segment. */
struct decoder {
    struct tables *tables;
    VECTOR(const void *) entries[TABLES];
    VECTOR(struct decoded_detail) details;
    size_t details_used;
    uint64_t weight;
    struct prediction prediction;
    struct places places;
    struct history history;
    uint64_t clocks[CLOCKS];
    struct cursor columns[COLUMNS];
    struct buffer joined; /* holds those that were stored in planes */
    unsigned version;
    struct memo last_values; /* by the name of their quantity */
    VECTOR(const char *) items;
    VECTOR(const struct frame *) path;
    uint64_t row, counted_row, timed_row; /* the next, and the next in each sparse column */
    bool malformed, is_too_deep;

    /* What a later release stored, in the whole file, and this one passes over. */
    uint64_t unknown_events;
    bool has_unknown_columns;

    bool has_marks; /* in the whole file */
};

enum decode_result { DECODED, DECODE_MALFORMED, DECODE_TOO_HEAVY, DECODE_TOO_DEEP, DECODE_TOO_NEW };

/* Adds the block's new entries to the tables. The payload must last until its events are read. */
enum decode_result decoder_start_block(struct decoder *decoder, unsigned version,
                                       struct span payload, struct tables *tables);

static inline bool decoder_has_events(const struct decoder *decoder) {
    return !decoder->malformed && decoder->columns[COLUMN_EVENT_LOW].rest.size;
}

/* Adds some of the block's events to an empty batch, and returns how many samples they are. */
uint64_t decoder_read_events(struct decoder *decoder, struct batch *batch);

/* After the last event: whether the block was well formed. */
bool decoder_block_was_whole(const struct decoder *decoder);

void decoder_restart(struct decoder *decoder);
void decoder_free(struct decoder *decoder);
