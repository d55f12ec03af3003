/*
 * A signed number in digits of base 100, from -50 to 49. Sources count time in microseconds or in
 * tens of nanoseconds, which leaves low digits that are cheap to code; in base 128 they are noise.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

static inline void buffer_add_centesimal(struct buffer *buffer, int64_t value) {
    do {
        int64_t digit = (value % 100 + 150) % 100 - 50;
        value = value / 100 + (value % 100 - digit) / 100;
        buffer_add_byte(buffer, (unsigned)(digit + 50) | (value ? 0x80U : 0));
    } while (value);
}

/* Modulo 2^64. */
static inline uint64_t cursor_centesimal(struct cursor *cursor) {
    uint64_t value = 0;
    for (uint64_t scale = 1;; scale *= 100) {
        uint8_t byte = cursor_byte(cursor);
        value += ((byte & 0x7fU) - (uint64_t)50) * scale;
        if (byte < 0x80)
            return value;
    }
}
