/*
 * The numbered frames that debuggers and crash handlers print:
 *
 *     #LEVEL [ADDRESS [in]] NAME [+ OFFSET] [(ARGUMENTS)] [POSITION] [MODULE [+ OFFSET]] [BUILD ID]
 */
#pragma once

#include "readers/frame_text.h"

/* Programs differ in how they mark those parts. */
enum dialect {
    DIALECT_GDB = 1 << 0, /* also of gfortran and pt-eustack-resolver */
    DIALECT_EU_STACK = 1 << 1,
    DIALECT_COREDUMP = 1 << 2,
    DIALECT_LLDB = 1 << 3,
    DIALECT_SANITIZER = 1 << 4,
    DIALECT_TOMBSTONE = 1 << 5,
};

enum frame_form {
    FRAME_NONE,     /* no frame, unless the next line continues it */
    FRAME_BARE,     /* an address, and at most a name: whole only in some dialects */
    FRAME_OPEN,     /* the name is whole, but what follows it does not end */
    FRAME_NO_PLACE, /* whole, but "at" or "from" may follow on the next line */
    FRAME_WHOLE,
};

struct parsed_frame {
    struct frame_text text;
    struct frame_text
        inlined; /* a call that cuda-gdb shows inside this frame, if it `is_inlined` */
    enum frame_form form;
    enum dialect dialect; /* the likeliest */
    bool has_arguments;
    bool has_doubtful_library; /* it may be the start of a source file's path */
    size_t address_digits;
};

ALWAYS_INLINE bool frame_take_hash(struct span *text) {
    if (!span_take(text, "#"))
        return false;
    /* Bug trackers add a zero-width space, so that the number links to no issue. */
    if (!span_take(text, "\xe2\x80\x8b"))
        span_take(text, "&#8203;");
    return true;
}

/* Of the "#1  ", or lldb's "frame #1", that a line starts with; or 0. */
size_t frame_level_length(struct span line, uint64_t *level);

static inline bool frame_take_level(struct span *line, uint64_t *level) {
    size_t length = frame_level_length(*line, level);
    *line = span_after(*line, length);
    return length;
}

/* Parses what follows the level. */
void frame_parse(struct span text, struct parsed_frame *frame);

/* Where the next frame or GDB's "Backtrace stopped" starts, if a line break was lost; or the end.
 */
size_t frame_length(struct span text, uint64_t level);

/* False if nothing in that part of a text could make frame_length() end there. */
bool frame_may_end_in(struct span text);
