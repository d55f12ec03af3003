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

void lines_free(struct lines *lines);
