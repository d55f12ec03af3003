/* One of a trace's files, which may have to be opened more than once. */
#pragma once

#include "io/spool.h"
#include "pipeline/file_list.h"

/* What listing found out about a file, to be told when it is read. */
struct notice {
    const char *message;
    const char *archive; /* whose fault this is; NULL for a remark */
    enum finding_kind kind;
};

struct origin {
    struct listed_file file;
    struct input *pipe; /* open, and only peeked so far */
    struct spool copy;  /* of a pipe that must be read again */
    bool copied;

    const tracemill_error *failure; /* NULL, unless listing showed that it cannot be read */
    bool is_unknown_format;         /* and nothing more is known of why */
    bool is_harmed;                 /* by damage to its archive */
    VECTOR(struct notice) notices;

    /* For a stream of a capture. */
    const struct stream_rules *rules;
    unsigned role;
    struct origin *leader; /* NULL if it leads */

    size_t number;       /* in its list */
    size_t input_number; /* of a leader, from 1 */

    /* While it is open. */
    char *folder; /* NULL for a pipe */
    struct lines lines;
    const struct reader_format *format;
};

/* Whether it is a file that can simply be opened again. */
bool origin_is_file(const struct origin *origin);

/* Copies the input aside, unless it is such a file. */
bool origin_keep(struct origin *origin, tracemill_error *error);

/* Its bytes as they are stored, for the caller to close. */
struct input *origin_bytes(struct origin *origin, tracemill_error *error);

/* Opens and decodes the input. Its content decides the format, unless one is `forced`. */
bool origin_open(struct origin *origin, const struct reader_format *forced, tracemill_error *error);

void origin_close(struct origin *origin);
void origin_free(struct origin *origin);

typedef VECTOR(struct origin *) origin_list;
