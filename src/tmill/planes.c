#include "tmill/planes.h"

#include "base/cursor.h"

static size_t continues(char byte) {
    return (uint8_t)byte >> 7;
}

void planes_add(struct buffer *out, struct span varints, size_t sizes[LONGEST_VARINT]) {
    memset(sizes, 0, LONGEST_VARINT * sizeof *sizes);
    size_t rank = 0;
    size_t longer = 0;
    for (size_t i = 0; i < varints.size; i++)
        longer += continues(varints.data[i]);
    for (size_t i = 0; longer && i < varints.size; i++) {
        sizes[rank]++;
        rank = (rank + 1) * continues(varints.data[i]);
    }
    sizes[0] = varints.size - longer;
    buffer_add_varint(out, sizes[0]);
    if (!longer || !buffer_reserve(out, varints.size)) {
        buffer_add_span(out, varints);
        return;
    }
    char *next[LONGEST_VARINT];
    for (size_t plane = 0; plane < LONGEST_VARINT; out->size += sizes[plane++])
        next[plane] = out->data + out->size;
    for (size_t i = 0; i < varints.size; i++) {
        *next[rank]++ = varints.data[i];
        rank = (rank + 1) * continues(varints.data[i]);
    }
}

bool planes_join(struct span column, char *into, struct span *varints) {
    struct cursor cursor = cursor_over(column);
    uint64_t size = cursor_varint(&cursor);
    *varints = cursor.rest;
    const char *next[LONGEST_VARINT];
    size_t planes = 0;
    for (; planes < LONGEST_VARINT && size; planes++) {
        struct span plane = cursor_bytes(&cursor, size);
        next[planes] = plane.data;
        size = 0;
        for (size_t i = 0; i < plane.size; i++)
            size += continues(plane.data[i]);
    }
    if (size || cursor.failed || cursor.rest.size)
        return false;
    if (planes < 2)
        return true;
    for (size_t i = 0, rank = 0; i < varints->size; i++) {
        into[i] = *next[rank]++;
        rank = (rank + 1) * continues(into[i]);
    }
    varints->data = into;
    return true;
}
