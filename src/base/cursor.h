/* Checked reading of binary data. A read past the end yields zeros and sets `failed` for good. */
#pragma once

#include <endian.h>

#include "base/span.h"

struct cursor {
    struct span rest;
    bool failed;
};

static inline uint32_t load_le32(const void *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return le32toh(value);
}

static inline uint32_t load_be32(const void *bytes) {
    return __builtin_bswap32(load_le32(bytes));
}

static inline struct cursor cursor_over(struct span bytes) {
    return (struct cursor){bytes, false};
}

static inline struct span cursor_bytes(struct cursor *cursor, uint64_t size) {
    if (size > cursor->rest.size) {
        *cursor = (struct cursor){{"", 0}, true};
        return cursor->rest;
    }
    struct span bytes = span_first(cursor->rest, (size_t)size);
    cursor->rest = span_after(cursor->rest, (size_t)size);
    return bytes;
}

static inline uint8_t cursor_byte(struct cursor *cursor) {
    struct span byte = cursor_bytes(cursor, 1);
    return byte.size ? (uint8_t)byte.data[0] : 0;
}

static inline uint64_t cursor_little_endian(struct cursor *cursor, size_t width) {
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)cursor_byte(cursor) << 8 * i;
    return value;
}

static inline uint64_t cursor_varint(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* A varint that may be at most `maximum`. */
static inline uint64_t cursor_bounded(struct cursor *cursor, uint64_t maximum) {
    uint64_t value = cursor_varint(cursor);
    cursor->failed |= value > maximum;
    return value > maximum ? 0 : value;
}

/* A varint length, then that many bytes. */
static inline struct span cursor_sized(struct cursor *cursor) {
    return cursor_bytes(cursor, cursor_varint(cursor));
}
