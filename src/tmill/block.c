#include "tmill/block.h"

#include <xxhash.h>
#include <zlib.h>
#include <zstd.h>

enum { HASH_BYTES = 8 };

uint64_t block_hash(struct span bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}

static void seal(struct buffer *out, size_t start) {
    buffer_add_little_endian(out, block_hash(span_after(buffer_span(out), start)), HASH_BYTES);
}

static bool is_sealed(struct span bytes, size_t size, const char *magic) {
    if (bytes.size < size || !span_starts(bytes, magic))
        return false;
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return true; /* a fuzzer cannot forge checksums, and must reach what lies behind them */
#else
    struct cursor stored = cursor_over(span_after(bytes, size - HASH_BYTES));
    return cursor_little_endian(&stored, HASH_BYTES) ==
           block_hash(span_first(bytes, size - HASH_BYTES));
#endif
}

void file_header_add(struct buffer *out) {
    size_t start = out->size;
    buffer_add_text(out, TMILL_MAGIC);
    buffer_add_little_endian(out, TMILL_VERSION, 4);
    seal(out, start);
}

bool file_header_parse(struct span bytes, uint32_t *version) {
    if (!is_sealed(bytes, FILE_HEADER_BYTES, TMILL_MAGIC))
        return false;
    *version = load_le32(bytes.data + strlen(TMILL_MAGIC));
    return true;
}

void block_header_add(struct buffer *out, const struct block_header *header) {
    size_t start = out->size;
    buffer_add_text(out, BLOCK_MAGIC);
    buffer_add_byte(out, header->type);
    buffer_add_byte(out, header->flags);
    buffer_add_byte(out, header->codec);
    buffer_add_byte(out, TMILL_VERSION);
    buffer_add_little_endian(out, header->number, 4);
    buffer_add_little_endian(out, header->stored_size, 4);
    buffer_add_little_endian(out, header->raw_size, 4);
    buffer_add_little_endian(out, header->link, 4);
    buffer_add_little_endian(out, header->samples_before, 8);
    buffer_add_little_endian(out, header->payload_hash, HASH_BYTES);
    seal(out, start);
}

bool block_header_parse(struct span bytes, struct block_header *header) {
    if (!is_sealed(bytes, BLOCK_HEADER_BYTES, BLOCK_MAGIC))
        return false;
    struct cursor cursor = cursor_over(span_after(bytes, strlen(BLOCK_MAGIC)));
    header->type = cursor_byte(&cursor);
    header->flags = cursor_byte(&cursor);
    header->codec = cursor_byte(&cursor);
    header->version = cursor_byte(&cursor);
    header->version = header->version ? header->version : 1; /* version 1 wrote 0 */
    header->number = (uint32_t)cursor_little_endian(&cursor, 4);
    header->stored_size = (uint32_t)cursor_little_endian(&cursor, 4);
    header->raw_size = (uint32_t)cursor_little_endian(&cursor, 4);
    header->link = (uint32_t)cursor_little_endian(&cursor, 4);
    header->samples_before = cursor_little_endian(&cursor, 8);
    header->payload_hash = cursor_little_endian(&cursor, HASH_BYTES);
    return true;
}

static bool undo_zlib(struct span stored, char *into, size_t size) {
    uLongf unpacked = size;
    int status = uncompress((Bytef *)into, &unpacked, (const Bytef *)stored.data, stored.size);
    if (status == Z_MEM_ERROR)
        memory_note_failure();
    return status == Z_OK && unpacked == size;
}

static bool undo_zstd(struct span stored, char *into, size_t size) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        memory_note_failure();
    bool is_whole =
        context && ZSTD_decompressDCtx(context, into, size, stored.data, stored.size) == size;
    ZSTD_freeDCtx(context);
    return is_whole;
}

bool block_unpack(const struct block_header *header, struct span stored, struct buffer *raw) {
    raw->size = 0;
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    if (block_hash(stored) != header->payload_hash)
        return false;
#endif
    if (header->codec == CODEC_NONE)
        buffer_add_span(raw, stored);
    else if (buffer_reserve(raw, header->raw_size) &&
             (header->codec == CODEC_ZLIB ? undo_zlib : undo_zstd)(stored, raw->data,
                                                                   header->raw_size))
        raw->size = header->raw_size;
    return raw->size == header->raw_size;
}
