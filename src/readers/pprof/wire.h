/* The little of protobuf's wire format that reading takes. */
#pragma once

#include "base/cursor.h"

struct field {
    uint64_t number, value;
    struct span bytes;
    bool has_bytes;
};

/* False at the end, and at a field that is cut or malformed: then the cursor has failed. */
static inline bool field_take(struct cursor *message, struct field *field) {
    enum { VARINT, FIXED_64, SIZED, FIXED_32 = 5 };
    if (!message->rest.size || message->failed)
        return false;
    uint64_t key = cursor_varint(message);
    *field = (struct field){.number = key >> 3, .has_bytes = (key & 7) == SIZED};
    if (field->has_bytes)
        field->bytes = cursor_sized(message);
    else if ((key & 7) == VARINT)
        field->value = cursor_varint(message);
    else if ((key & 7) == FIXED_64 || (key & 7) == FIXED_32)
        cursor_bytes(message, (key & 7) == FIXED_64 ? 8 : 4);
    else
        message->failed = true;
    message->failed |= !field->number;
    return !message->failed;
}

enum { SMALL_FIELDS = 11 };

/* Those of a message's fields that are single numbers, by their own numbers. */
struct numbers {
    uint64_t of[SMALL_FIELDS];
};

static inline struct numbers numbers_in(struct span bytes) {
    struct numbers numbers = {0};
    struct cursor message = cursor_over(bytes);
    for (struct field field; field_take(&message, &field);)
        if (field.number < SMALL_FIELDS)
            numbers.of[field.number] = field.value;
    return numbers;
}
