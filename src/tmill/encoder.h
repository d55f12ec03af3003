/* Turns events into the columns of an events block. */
#pragma once

#include "model/batch.h"
#include "model/cache.h"
#include "tmill/block.h"
#include "tmill/table_encoder.h"

/* The period and the clock of a segment's first sample, which most of the others share. */
struct pace {
    uint64_t period_ns;
    uint8_t clock;
    bool is_set;
};

/* A zeroed encoder is at the start of a segment. */
struct encoder {
    struct table_encoder tables;
    struct cache known;      /* for each detail of the source */
    struct memo last_values; /* by the name of their quantity */
    uint64_t clocks[CLOCKS];
    struct pace pace;
    size_t segment_rows;
    uint32_t last_new_detail;
    struct segment_range range;

    /* Of the block being built. */
    struct buffer columns[COLUMNS];
    size_t rows, next_counted_row, next_timed_row;
    uint64_t samples;
    uint64_t weight_before;
    uint32_t last_detail;
    uint64_t last_count; /* not stored yet, since the next event may add to it */
};

/* Takes some events from `first` on, and returns how many: 0 means that the block is full. */
size_t encoder_add(struct encoder *encoder, const struct batch *batch, size_t first);

/* Completes the columns, which the caller then takes and empties. */
void encoder_end_block(struct encoder *encoder);

bool encoder_segment_is_full(const struct encoder *encoder);

/* Whether the batch can go into the present segment, whose tables are numbered as its are. */
static inline bool encoder_can_take(const struct encoder *encoder, const struct batch *batch) {
    return !cache_is_stale(&encoder->known, batch->tables);
}

/* Starts a segment. */
void encoder_restart(struct encoder *encoder);

void encoder_free(struct encoder *encoder);
