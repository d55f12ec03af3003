/* Lines of text as people save them: any line ending, byte-order marks and colour codes. */
#pragma once

#include "base/buffer.h"
#include "io/input.h"

struct lines {
    struct input *input;
    uint64_t number;   /* of the line last returned, from 1 */
    bool unterminated; /* that line ran into the end of the input */
    bool seen_line_feed, continues;
    uint64_t searched_to,
        plain_to; /* offsets: how far it has looked for bytes to clean, and found none */
    struct buffer cleaned;
};

/*
 * The next line, without its ending or trailing blanks, valid until the next call. False at the
 * end; a line over MAX_LINE_BYTES ends the input with a failure that input_check() reports.
 */
bool lines_next(struct lines *lines, struct span *line);

/* Takes the next line from peeked bytes, cleaned in the same way. */
bool lines_take(struct span *text, struct buffer *scratch, struct span *line);

/* How many bytes at the start are plain: they need no cleaning, and have no line ending but LF. */
size_t lines_plain_length(struct span text);

static inline struct span lines_trim_end(struct span line) {
    const char dos_end_of_file = '\x1a';
    for (; line.size; line.size--) {
        char last = line.data[line.size - 1];
        if (last && !is_blank(last) && last != dos_end_of_file)
            break;
    }
    return line;
}

/* Moves past a plain line of that length, and its LF. */
static inline void lines_pass_plain(struct lines *lines, size_t length) {
    input_consume(lines->input, length + 1);
    lines->number += !lines->continues;
    lines->continues = lines->unterminated = false;
    lines->seen_line_feed = true;
}

void lines_free(struct lines *lines);
