/* The columns of an events block, in their order in the file. */
#pragma once

#include <stdint.h>

#include "model/event.h"

enum column {
    COLUMN_STRING_SIZE,
    COLUMN_STRING_BYTES,
    COLUMN_LIST_SIZE,
    COLUMN_LIST_ITEM,
    COLUMN_THREAD,
    COLUMN_FRAME_FLAGS,
    COLUMN_FRAME_ADDRESS,
    COLUMN_FRAME_FUNCTION,
    COLUMN_FRAME_MODULE,
    COLUMN_FRAME_FILE,
    COLUMN_FRAME_LINE,
    COLUMN_STACK_CALLER,
    COLUMN_STACK_FRAME,
    COLUMN_DETAIL_TYPE,
    COLUMN_DETAIL_FIELDS,
    COLUMN_DETAIL_THREAD,
    COLUMN_DETAIL_STACK,
    COLUMN_DETAIL_TEXT,
    COLUMN_DETAIL_LIST,
    COLUMN_DETAIL_PERIOD,
    COLUMN_DETAIL_CPU,
    COLUMN_DETAIL_ADDRESS,
    COLUMN_DETAIL_SIZE,
    COLUMN_DETAIL_DEPTH,
    COLUMN_DETAIL_CODE,
    COLUMN_EVENT_LOW,
    COLUMN_EVENT_MIDDLE,
    COLUMN_EVENT_HIGH,
    COLUMN_COUNT_SKIP,
    COLUMN_COUNT,
    COLUMN_TIME_SKIP,
    COLUMN_TIME,
    COLUMNS,
};

/* A detail's stored flags are the model's, and these. */
enum {
    FIELD_THREAD = 64,
    FIELD_STACK = 128,
    FIELD_TEXT = 256,
    FIELD_LIST = 512,
    FIELD_PERIOD = 1024,
    ALL_FIELDS = 2047,
};

enum table { TABLE_STRINGS, TABLE_LISTS, TABLE_THREADS, TABLE_FRAMES, TABLE_STACKS, TABLES };

/* Each says when the next event of a CPU is due; a time is stored as its distance from that. */
enum { CLOCKS = 4 };

/* What the writer and the reader both know at each point of the tables, and so need not store. */
struct prediction {
    uint64_t highest_link[COLUMNS]; /* a link above it is odd and relative, any other is even */
    uint64_t frame_address, detail_address;
};

static inline uint64_t time_after(uint64_t time_ns, uint64_t count, uint64_t period_ns) {
    return time_ns == UNKNOWN ? UNKNOWN : time_ns + count * period_ns;
}
