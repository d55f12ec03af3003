/* The columns of an events block, by their numbers in the file. */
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
    COLUMN_V1_FRAME_MODULE,
    COLUMN_FRAME_FILE,
    COLUMN_FRAME_LINE,
    COLUMN_STEP,
    COLUMN_STEP_FRAME,
    COLUMN_DETAIL_TYPE,
    COLUMN_DETAIL_FIELDS,
    COLUMN_DETAIL_THREAD,
    COLUMN_STEP_STACK,
    COLUMN_DETAIL_TEXT,
    COLUMN_DETAIL_LIST,
    COLUMN_DETAIL_PERIOD,
    COLUMN_DETAIL_CPU,
    COLUMN_DETAIL_ADDRESS,
    COLUMN_V1_DETAIL_SIZE,
    COLUMN_DETAIL_DEPTH,
    COLUMN_DETAIL_CODE,
    COLUMN_EVENT_LOW,
    COLUMN_EVENT_MIDDLE,
    COLUMN_EVENT_HIGH,
    COLUMN_COUNT_SKIP,
    COLUMN_COUNT,
    COLUMN_TIME_SKIP,
    COLUMN_TIME,
    V1_COLUMNS,
    COLUMN_MODULE = V1_COLUMNS,
    COLUMN_MAPPING_FLAGS,
    COLUMN_MAPPING_MODULE,
    COLUMN_MAPPING_PLACE,
    COLUMN_FRAME_MAPPING,
    COLUMN_FRAME_HOMONYM,
    COLUMN_DETAIL_MAPPING,
    COLUMN_DETAIL_QUANTITIES,
    COLUMN_DETAIL_LABELS,
    COLUMN_DETAIL_PARENT,
    COLUMN_VALUE,
    COLUMN_FRAME_IN_FUNCTION,
    COLUMN_FRAME_IN_MAPPING,
    COLUMN_FRAME_REGION,
    COLUMN_FRAME_WHOLE_PLACE,
    COLUMN_OUTER_FRAME_FLAGS,
    COLUMN_OUTER_STEP,
    COLUMN_OUTER_STEP_FRAME,
    COLUMN_DETAIL_WAIT,
    COLUMN_DETAIL_WAIT_OBJECT,
    COLUMNS,
    COLUMN_V1_STACK_CALLER = COLUMN_STEP,
    COLUMN_V1_STACK_FRAME = COLUMN_STEP_FRAME,
    COLUMN_V1_DETAIL_STACK = COLUMN_STEP_STACK,
    FIRST_REQUIRED_COLUMN = 128, /* a reader may pass over an unknown one below this */
};

/* Those that version 2 stores in planes: see tmill/planes.h. */
static inline bool column_is_wide(uint64_t column) {
    switch (column) {
    case COLUMN_FRAME_ADDRESS:
    case COLUMN_FRAME_IN_FUNCTION:
    case COLUMN_FRAME_IN_MAPPING:
    case COLUMN_FRAME_FUNCTION:
    case COLUMN_STEP_FRAME:
    case COLUMN_OUTER_STEP_FRAME:
    case COLUMN_STEP_STACK:
    case COLUMN_TIME:
    case COLUMN_VALUE:
        return true;
    default:
        return false;
    }
}

/* A stack's first step and its later ones are unlike, so each kind has columns of its own. */
struct step_columns {
    enum column step, frame, frame_flags;
};

static inline struct step_columns step_columns(bool is_outer) {
    return is_outer ? (struct step_columns){COLUMN_OUTER_STEP, COLUMN_OUTER_STEP_FRAME,
                                            COLUMN_OUTER_FRAME_FLAGS}
                    : (struct step_columns){COLUMN_STEP, COLUMN_STEP_FRAME, COLUMN_FRAME_FLAGS};
}

/* A frame's stored flags are the model's, and these. */
enum {
    FRAME_FIELD_FLAGS = (1 << 6) - 1, /* as in the model */
    FRAME_FIELD_FUNCTION = 1 << 6,
    FRAME_FIELD_MAPPING = 1 << 7,
    FRAME_FIELD_SOURCE = 1 << 8, /* a file and a line */
    FRAME_FIELD_HOMONYM = 1 << 9,
    FRAME_FIELD_LOOSE_LINE = 1 << 10,
    FRAME_FIELD_STRAY = 1 << 11,
    V1_FRAME_FLAGS = 31,
};

/* What a stored detail has. */
enum {
    FIELD_CPU = 1 << 0,
    FIELD_CODE = 1 << 1,
    FIELD_ADDRESS = 1 << 2,
    FIELD_V1_SIZE = 1 << 3,
    FIELD_DEPTH = 1 << 4,
    FIELD_DOUBTFUL = 1 << 5,
    FIELD_THREAD = 1 << 6,
    FIELD_STACK = 1 << 7,
    FIELD_TEXT = 1 << 8,
    FIELD_LIST = 1 << 9,
    FIELD_PERIOD = 1 << 10,
    V1_FIELDS = (1 << 11) - 1,
    FIELD_MAPPING = 1 << 11,
    FIELD_QUANTITIES = 1 << 12,
    FIELD_LABELS = 1 << 13,
    FIELD_PARTIAL = 1 << 14,
    FIELD_RUNNING = 1 << 15,
    FIELD_WAITING = 1 << 16,
    FIELD_PARENT = 1 << 17,
    FIELD_CRASHED = 1 << 18,
    FIELD_QUEUED = 1 << 19,
    FIELD_WAIT = 1 << 20,
};

/* The fields that stand for a flag of the model. */
static const struct flag_field {
    uint16_t flag;
    uint32_t field;
} flag_fields[] = {
    {DETAIL_HAS_CPU, FIELD_CPU},       {DETAIL_HAS_CODE, FIELD_CODE},
    {DETAIL_HAS_LINK, FIELD_ADDRESS},  {DETAIL_HAS_DEPTH, FIELD_DEPTH},
    {DETAIL_DOUBTFUL, FIELD_DOUBTFUL}, {DETAIL_PARTIAL, FIELD_PARTIAL},
    {DETAIL_RUNNING, FIELD_RUNNING},   {DETAIL_WAITING, FIELD_WAITING},
    {DETAIL_CRASHED, FIELD_CRASHED},   {DETAIL_QUEUED, FIELD_QUEUED},
};

enum table {
    TABLE_STRINGS,
    TABLE_LISTS,
    TABLE_THREADS,
    TABLE_MODULES,
    TABLE_MAPPINGS,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLES
};

/* Each says when the next event of a CPU is due; a time is stored as its distance from that. */
enum { CLOCKS = 64, V1_CLOCKS = 4 };

/* A counter interrupts each thread at a pace of its own, where a timer takes them all in turn. */
static inline uint8_t clock_of(const struct detail *detail) {
    bool is_counted = detail->type == TRACEMILL_SAMPLE && detail->quantities && detail->thread &&
                      !detail->period_ns && !(detail->flags & DETAIL_HAS_CPU);
    return (is_counted ? detail->thread->tid : detail->cpu) % CLOCKS;
}

/* What the writer and the reader both know at each point of the tables, and so need not store. */
struct prediction {
    uint64_t highest_link[COLUMNS]; /* a link above it is odd and relative, any other is even */
    uint64_t mapping_address, detail_address;
};

static inline uint64_t time_after(uint64_t time_ns, uint64_t count, uint64_t period_ns) {
    return time_ns == UNKNOWN ? UNKNOWN : time_ns + count * period_ns;
}
