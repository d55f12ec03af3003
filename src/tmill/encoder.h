/* Turns events into the columns of an events block. */
#pragma once

#include "model/batch.h"
#include "model/copier.h"
#include "tmill/block.h"
#include "tmill/columns.h"

/* A column that holds only the events that differ from the usual. */
struct sparse_column {
    struct buffer skips, values;
    size_t next_row;
};

/* A zeroed encoder is at the start of a segment. */
struct encoder {
    struct copier copier; /* its tables are the segment's */
    struct memo known;    /* for each detail of the source, its place in the segment */
    struct prediction prediction;
    size_t written[TABLES], details_written;
    uint64_t weight_written;
    size_t segment_rows;
    struct segment_range range;

    /* Of the block being built. */
    size_t rows;
    uint64_t samples;
    struct buffer references[3];
    struct sparse_column counts, times;
    uint32_t last_detail;
    uint64_t last_count; /* not stored yet, since the next event may add to it */
};

/* Takes events until the block is full, and returns how many it took. */
size_t encoder_add(struct encoder *encoder, const struct batch *batch, size_t first);

/* Moves the block into empty columns. */
void encoder_take_block(struct encoder *encoder, struct buffer columns[COLUMNS]);

bool encoder_segment_is_full(const struct encoder *encoder);
void encoder_restart(struct encoder *encoder);
void encoder_free(struct encoder *encoder);
