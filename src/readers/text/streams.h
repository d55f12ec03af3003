/* Processes that wrote to one file at once, and the word of the prefix that tells them apart. */
#pragma once

#include "base/memo.h"
#include "io/spool.h"
#include "model/source.h"
#include "readers/text/prefix.h"

/* Zeroed streams are none. */
struct streams {
    struct prefix prefix;
    size_t word; /* which of its tokens */
    struct pool by_word;
    struct memo strands; /* of lines, each behind its number */
    struct spool spool;
    bool are_sorted;

    /* The place of reading, once they are sorted. */
    size_t current, next_piece;
    struct buffer piece;
    struct span ahead;
};

/* Looks at the start of a text for such a word. False if there is none. */
bool streams_find(struct streams *streams, struct span text, const struct reader_format *format);

/* Reads the rest of the input, and puts each line with its stream. */
bool streams_sort(struct streams *streams, struct reader *reader);

/* The current stream's next line, without the prefix. It sets the reader's place too. */
bool streams_next_line(struct streams *streams, struct reader *reader, struct span *line);

/* Puts the batch's events and findings into the current stream's process. */
void streams_label(const struct streams *streams, struct batch *batch);

/* Goes on to the next stream. False after the last. */
bool streams_advance(struct streams *streams);

void streams_free(struct streams *streams);
