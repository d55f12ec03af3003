/* Turns the columns of an events block back into events. */
#pragma once

#include "base/cursor.h"
#include "model/batch.h"
#include "tmill/columns.h"

/* All that the loop over events needs of a detail, so that it touches no other memory. */
struct decoded_detail {
    const struct detail *detail;
    uint64_t period_ns;
    uint8_t clock;
    bool is_sample;
};

/* A zeroed decoder is at the start of a segment. */
struct decoder {
    struct tables *tables;
    VECTOR(const void *) entries[TABLES];
    VECTOR(struct decoded_detail) details;
    size_t details_used;
    uint64_t weight;
    struct prediction prediction;
    struct cursor columns[COLUMNS];
    VECTOR(const char *) values;
    bool malformed;
};

enum decode_result { DECODED, DECODE_MALFORMED, DECODE_TOO_HEAVY, DECODE_TOO_DEEP };

/* Adds all of the block's events to the batch, or none. */
enum decode_result decoder_read_block(struct decoder *decoder, struct span payload,
                                      struct batch *batch, uint64_t *samples);

void decoder_restart(struct decoder *decoder);
void decoder_free(struct decoder *decoder);
