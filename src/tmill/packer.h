/* Lays out a block's payload, compresses it, and writes it behind its header. */
#pragma once

#include <zstd.h>

#include "io/output.h"
#include "tmill/block.h"
#include "tmill/columns.h"

struct packer {
    struct output *output;
    ZSTD_CCtx *compressor;
    struct buffer raw;   /* the caller puts the payload here, or in an events block its start */
    VECTOR(size_t) cuts; /* where in it the kind of bytes changes */
    struct buffer planes, stored;
    uint32_t next_number, link;
    uint64_t offset;
};

/* Writes the file header. */
void packer_open(struct packer *packer, struct output *output);

/* Adds the columns to the payload, and empties them. */
void packer_add_columns(struct packer *packer, struct buffer columns[COLUMNS]);

/* The caller sets the header's type, flags, codec and samples_before. */
bool packer_write(struct packer *packer, struct block_header header, tracemill_error *error);

void packer_close(struct packer *packer);
