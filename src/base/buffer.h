/* Growable bytes. A zeroed buffer is empty; what does not fit in memory is dropped and noted. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "base/span.h"

enum { LONGEST_VARINT = 10 };

struct buffer {
    char *data;
    size_t size, capacity;
};

bool buffer_grow(struct buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes and a terminating NUL. */
static inline bool buffer_reserve(struct buffer *buffer, size_t extra) {
    return (buffer->data && extra < buffer->capacity - buffer->size) || buffer_grow(buffer, extra);
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size) {
    if (size && buffer_reserve(buffer, size)) {
        memcpy(buffer->data + buffer->size, data, size);
        buffer->size += size;
    }
}

static inline void buffer_add_byte(struct buffer *buffer, unsigned byte) {
    if (buffer_reserve(buffer, 1))
        buffer->data[buffer->size++] = (char)byte;
}

static inline void buffer_add_span(struct buffer *buffer, struct span span) {
    buffer_add(buffer, span.data, span.size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text) {
    buffer_add_span(buffer, span_of(text));
}

static inline struct span buffer_span(const struct buffer *buffer) {
    return (struct span){buffer->data ? buffer->data : "", buffer->size};
}

/* Replaces the contents with bytes from outside the buffer. */
static inline void buffer_set(struct buffer *buffer, struct span span) {
    buffer->size = 0;
    buffer_add_span(buffer, span);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_add_decimal(struct buffer *buffer, uint64_t value);

/* "0x1f" */
void buffer_add_address(struct buffer *buffer, uint64_t value);

/* The `width` low bytes of the value, least significant first. */
void buffer_add_little_endian(struct buffer *buffer, uint64_t value, size_t width);

/* Unsigned LEB128, as .tmill and protobuf use it. */
static inline void buffer_add_varint(struct buffer *buffer, uint64_t value) {
    if (!buffer_reserve(buffer, LONGEST_VARINT))
        return;
    char *start = buffer->data;
    char *end = start + buffer->size;
    for (; value > 0x7f; value >>= 7)
        *end++ = (char)(value | 0x80);
    *end++ = (char)value;
    buffer->size = (size_t)(end - start);
}

/* A varint length, then the bytes. */
void buffer_add_sized(struct buffer *buffer, struct span bytes);

/* Puts a varint length in front of all that was added since the buffer had the size `start`. */
void buffer_insert_size(struct buffer *buffer, size_t start);

/* The contents as a C string, valid until the next change. */
const char *buffer_text(struct buffer *buffer);

void buffer_free(struct buffer *buffer);

/* Maps a wrapped difference to a number that is small when the difference is, of either sign. */
static inline uint64_t zigzag(uint64_t difference) {
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t value) {
    return value >> 1 ^ (0 - (value & 1));
}
