/* A record of the kernel's or of perf's, and a cursor for its fields in the writer's byte order. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"

enum { RECORD_HEADER_BYTES = 8 };

/* Those that perf adds, and those that the system's header may be too old for. */
enum {
    RECORD_KERNEL_SYMBOL = 17,
    RECORD_DEFERRED_CHAIN = 22,
    RECORD_ATTRIBUTE = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_HARDWARE_TRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_ALIGNED = 83,
    RECORD_TYPES = 128, /* with room for later ones */
};

struct fields {
    struct cursor cursor;
    bool is_big_endian;
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct fields body; /* after the header */
    uint64_t offset;    /* in its file; for a compressed record, of the piece that it ends in */
    const char *file;   /* its name, if that is not the input's; or NULL */
};

static inline struct fields fields_over(struct span bytes, bool is_big_endian) {
    return (struct fields){cursor_over(bytes), is_big_endian};
}

/* The next `count` items of `size` bytes each, as fields of their own. */
static inline struct fields fields_part(struct fields *fields, uint64_t count, size_t size) {
    uint64_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = UINT64_MAX;
    return fields_over(cursor_bytes(&fields->cursor, bytes), fields->is_big_endian);
}

static inline uint64_t fields_u64(struct fields *fields) {
    uint64_t value = 0;
    struct span bytes = cursor_bytes(&fields->cursor, sizeof value);
    if (bytes.size)
        memcpy(&value, bytes.data, sizeof value);
    return fields->is_big_endian ? be64toh(value) : le64toh(value);
}

static inline uint32_t fields_u32(struct fields *fields) {
    struct span bytes = cursor_bytes(&fields->cursor, sizeof(uint32_t));
    return !bytes.size ? 0 : fields->is_big_endian ? load_be32(bytes.data) : load_le32(bytes.data);
}

static inline uint16_t fields_u16(struct fields *fields) {
    uint16_t value = (uint16_t)cursor_little_endian(&fields->cursor, sizeof value);
    return fields->is_big_endian ? __builtin_bswap16(value) : value;
}

/* A process or a thread. -1 is none. */
static inline uint64_t fields_id(struct fields *fields) {
    uint32_t id = fields_u32(fields);
    return id == UINT32_MAX ? UINT64_MAX : id;
}

/* The rest, up to a NUL. */
static inline struct span fields_text(const struct fields *fields) {
    return span_first(fields->cursor.rest,
                      strnlen(fields->cursor.rest.data, fields->cursor.rest.size));
}

static inline size_t fields_left(const struct fields *fields) {
    return fields->cursor.rest.size;
}

/* Sets the type and the misc bits, and returns the size that the header states. */
static inline size_t record_read_header(struct perf_record *record, struct span bytes,
                                        bool is_big_endian) {
    struct fields header = fields_over(bytes, is_big_endian);
    record->type = fields_u32(&header);
    record->misc = fields_u16(&header);
    size_t size = fields_u16(&header);
    record->body =
        fields_over(span_after(span_first(bytes, size), RECORD_HEADER_BYTES), is_big_endian);
    return size;
}
