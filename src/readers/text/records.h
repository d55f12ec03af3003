/* Finds a record of any text format in a line. */
#pragma once

#include "model/source.h"

struct found_record {
    const struct reader_format *format; /* NULL if the line has no record */
    struct span prefix, text;
};

/* The first record in a line. Of formats that are as sure of it, `preferred` wins; it may be NULL.
 */
struct found_record record_find(struct span line, const struct reader_format *preferred);

/* Whether either reads the other's records too. The first may be NULL. */
static inline bool share_reader(const struct reader_format *one,
                                const struct reader_format *other) {
    return one && one->line == other->line;
}
