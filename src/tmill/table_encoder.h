/* Puts what events refer to into the table columns of a block, once in each segment. */
#pragma once

#include "base/memo.h"
#include "model/tables.h"
#include "tmill/history.h"
#include "tmill/places.h"

/* A zeroed encoder is at the start of a segment. The source's tables must not restart within one.
 */
struct table_encoder {
    struct buffer *columns;
    struct memo numbers[TABLES]; /* for each entry of the source, its number in the segment */
    uint32_t counts[TABLES], detail_count;
    uint64_t weight;
    struct prediction prediction;
    struct places places;
    struct history history;
    VECTOR(const struct stack *) path;
};

/* Adds a detail, and all that it refers to that is new. Returns its number in the segment. */
uint32_t table_encoder_add(struct table_encoder *encoder, const struct detail *detail);

void table_encoder_restart(struct table_encoder *encoder);
void table_encoder_free(struct table_encoder *encoder);
