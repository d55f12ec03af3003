#include "exporters/html/packed_table.h"

#include <resolv.h>
#include <zlib.h>

void packed_add(struct packed_table *packed, size_t columns, const uint64_t *values) {
    for (size_t i = 0; i < columns; i++)
        buffer_add_varint(&packed->columns[i], zigzag(values[i]));
    packed->rows++;
}

static void add_deflated(struct buffer *out, struct span bytes) {
    uLongf size = compressBound(bytes.size);
    if (buffer_reserve(out, size) &&
        compress((Bytef *)out->data, &size, (const Bytef *)bytes.data, bytes.size) == Z_OK)
        out->size = size;
    else
        memory_note_failure();
}

static void add_base64(struct buffer *out, struct span bytes) {
    size_t room = bytes.size / 3 * 4 + 8;
    buffer_add_byte(out, '"');
    if (buffer_reserve(out, room))
        out->size +=
            (size_t)b64_ntop((const uint8_t *)bytes.data, bytes.size, out->data + out->size, room);
    buffer_add_byte(out, '"');
}

void json_packed(struct json *json, const char *key, const char *names,
                 struct packed_table *packed) {
    struct buffer joined = {0};
    struct buffer deflated = {0};
    for (size_t i = 0; i < MOST_COLUMNS; i++) {
        buffer_add_span(&joined, buffer_span(&packed->columns[i]));
        buffer_free(&packed->columns[i]);
    }
    add_deflated(&deflated, buffer_span(&joined));
    json_open_object(json, key);
    json_text(json, "columns", names);
    json_number(json, "rows", packed->rows);
    add_base64(json_raw(json, "bytes"), buffer_span(&deflated));
    json_close_object(json);
    buffer_free(&joined);
    buffer_free(&deflated);
    *packed = (struct packed_table){0};
}
