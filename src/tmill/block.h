/* The framing of a .tmill file: its header and its checked blocks. See formats/tmill.md. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#define TMILL_MAGIC "\x89TMILL\r\n"
#define BLOCK_MAGIC "\xb1TMB"

enum {
    TMILL_VERSION = 2,
    FILE_HEADER_BYTES = 20,
    BLOCK_HEADER_BYTES = 48,
    FOOTER_PAYLOAD_BYTES = 8,
    BLOCK_EVENTS = 1 << 16,
    SEGMENT_EVENTS = 1 << 20,
};

enum block_type {
    BLOCK_TYPE_EVENTS = 1,
    BLOCK_TYPE_FINDINGS,
    BLOCK_TYPE_ATTACHMENTS,
    BLOCK_TYPE_NOTES,
    BLOCK_TYPE_INDEX,
    BLOCK_TYPE_FOOTER,
};

enum block_flag { BLOCK_REQUIRED = 1, BLOCK_STARTS_SEGMENT = 2 };
enum block_codec { CODEC_NONE, CODEC_ZLIB, CODEC_ZSTD, CODECS };

struct block_header {
    uint8_t type, flags, codec;
    uint8_t version; /* the file's, repeated so that a block outlives a damaged file header */
    uint32_t number; /* from 0, so that a lost or repeated block is noticed */
    uint32_t stored_size, raw_size;
    uint32_t link; /* the low half of the previous payload hash in this segment's events */
    uint64_t samples_before;
    uint64_t payload_hash;
};

/* One row of the index. */
struct segment_range {
    uint64_t offset;           /* of its first events block */
    uint64_t earliest, latest; /* no timed event lies outside these */
    bool only_timed_samples;
    uint64_t input;
};

uint64_t block_hash(struct span bytes);

void file_header_add(struct buffer *out);

/* False if the header is damaged. */
bool file_header_parse(struct span bytes, uint32_t *version);

void block_header_add(struct buffer *out, const struct block_header *header);

/* False unless the bytes start with a whole header whose checksum holds. */
bool block_header_parse(struct span bytes, struct block_header *header);

/* Undoes the codec. False if the payload does not give exactly `raw_size` bytes. */
bool block_unpack(const struct block_header *header, struct span stored, struct buffer *raw);
