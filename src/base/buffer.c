#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/vector.h"

bool buffer_grow(struct buffer *buffer, size_t extra) {
    size_t needed = buffer->size + extra + 1;
    buffer->data = vector_grow(buffer->data, &buffer->capacity, MAX(needed, 64), 1);
    return needed <= buffer->capacity;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    for (size_t expected = 128; buffer_reserve(buffer, expected);) {
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buffer->data + buffer->size, room, format, arguments);
        va_end(arguments);
        expected = (size_t)MAX(length, 0);
        if (expected < room) {
            buffer->size += expected;
            return;
        }
    }
}

/* Dumps print a time for each event, and printf would be most of their cost. */
void buffer_add_decimal(struct buffer *buffer, uint64_t value) {
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    buffer_add(buffer, digits + start, sizeof digits - start);
}

void buffer_add_address(struct buffer *buffer, uint64_t value) {
    size_t size = strlen("0x") + (size_t)(67 - __builtin_clzll(value | 1)) / 4;
    if (!buffer_reserve(buffer, size))
        return;
    char *start = buffer->data + buffer->size;
    start[0] = '0';
    start[1] = 'x';
    for (char *digit = start + size; --digit > start + 1; value >>= 4)
        *digit = "0123456789abcdef"[value & 15];
    buffer->size += size;
}

void buffer_add_little_endian(struct buffer *buffer, uint64_t value, size_t width) {
    for (size_t i = 0; i < width; i++)
        buffer_add_byte(buffer, value >> 8 * i & 0xff);
}

void buffer_add_sized(struct buffer *buffer, struct span bytes) {
    buffer_add_varint(buffer, bytes.size);
    buffer_add_span(buffer, bytes);
}

void buffer_insert_size(struct buffer *buffer, size_t start) {
    size_t size = buffer->size - start;
    buffer_add_varint(buffer, size);
    char length[LONGEST_VARINT];
    size_t width = buffer->size - start - size;
    if (!width)
        return;
    memcpy(length, buffer->data + start + size, width);
    memmove(buffer->data + start + width, buffer->data + start, size);
    memcpy(buffer->data + start, length, width);
}

const char *buffer_text(struct buffer *buffer) {
    if (!buffer->data)
        return "";
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}
