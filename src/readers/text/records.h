/* Finds a record of any text format in a line. */
#pragma once

#include "model/source.h"

struct found_record {
    const struct reader_format *format; /* NULL if the line has no record */
    struct span prefix, text;
};

/* The first record in a line. If several formats know it, `preferred`, which may be NULL, wins. */
struct found_record record_find(struct span line, const struct reader_format *preferred);
