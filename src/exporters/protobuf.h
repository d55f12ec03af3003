/* The little of protobuf's wire format that writing takes. */
#pragma once

#include "base/buffer.h"

static inline void protobuf_number(struct buffer *out, unsigned field, uint64_t value) {
    buffer_add_varint(out, field << 3);
    buffer_add_varint(out, value);
}

static inline void protobuf_bytes(struct buffer *out, unsigned field, struct span bytes) {
    buffer_add_varint(out, field << 3 | 2);
    buffer_add_sized(out, bytes);
}

/* Starts a nested message or a packed list. Give the result to protobuf_end(). */
static inline size_t protobuf_begin(struct buffer *out, unsigned field) {
    buffer_add_varint(out, field << 3 | 2);
    return out->size;
}

/* Puts the length in front of all that was added since `start`. */
static inline void protobuf_end(struct buffer *out, size_t start) {
    buffer_insert_size(out, start);
}
