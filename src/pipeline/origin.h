/* One of a trace's inputs, which may have to be opened more than once. */
#pragma once

#include "io/spool.h"
#include "model/source.h"

struct origin {
    const char *path;
    struct spool copy; /* of a pipe that must be read again */
    bool copied;
    bool taken;
    bool is_unknown_format; /* and nothing more is known of why it cannot be read */
    unsigned role;          /* as its format gives it */

    /* While it is open. */
    char *folder; /* NULL for a pipe */
    struct lines lines;
    const struct reader_format *format;
};

/* Copies the input aside, unless it is a file that can simply be opened again. */
bool origin_keep(struct origin *origin, tracemill_error *error);

/* Opens and decodes the input. Its content decides the format, unless one is `forced`. */
bool origin_open(struct origin *origin, const struct reader_format *forced, tracemill_error *error);

void origin_close(struct origin *origin);
void origin_free(struct origin *origin);
