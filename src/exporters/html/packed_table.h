/* A table of numbers for the page: columns of signed varints, deflated, in base64. */
#pragma once

#include "base/json.h"

enum { MOST_COLUMNS = 7 };

/* A zeroed table is empty. */
struct packed_table {
    struct buffer columns[MOST_COLUMNS];
    size_t rows;
};

/* A difference may have wrapped around. */
void packed_add(struct packed_table *packed, size_t columns, const uint64_t *values);

#define PACKED_ADD(packed, ...)                                                                    \
    packed_add(packed, COUNT_OF(((uint64_t[]){__VA_ARGS__})), (uint64_t[]){__VA_ARGS__})

/* Writes it, and empties it. `names` are those of its columns, with spaces between them. */
void json_packed(struct json *json, const char *key, const char *names,
                 struct packed_table *packed);
