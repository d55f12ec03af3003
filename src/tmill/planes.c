#include "tmill/planes.h"

#include "base/cursor.h"

static size_t continues(char byte) {
    return (uint8_t)byte >> 7;
}

/* Moves each varint's first byte out. What stays is varints again, and shorter. */
static size_t take_plane(struct buffer *varints, char *plane) {
    char *bytes = varints->data;
    size_t size = varints->size;
    size_t kept = 0;
    size_t i = 0;
    for (; i + 4 <= size && !(load_le32(bytes + i) & 0x80808080U);
         i += 4) /* often, all are short */
        memcpy(plane + i, bytes + i, 4);
    for (size_t is_later = 0; i < size; i++) {
        char byte = bytes[i];
        plane[i - kept] = bytes[kept] = byte;
        kept += is_later;
        is_later = continues(byte);
    }
    varints->size = kept;
    return size - kept;
}

void planes_split(struct buffer *varints, struct buffer *planes, size_t sizes[LONGEST_VARINT]) {
    planes->size = 0;
    bool has_room = buffer_reserve(planes, varints->size);
    for (size_t i = 0; i < LONGEST_VARINT; planes->size += sizes[i++])
        sizes[i] = has_room ? take_plane(varints, planes->data + planes->size) : 0;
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
