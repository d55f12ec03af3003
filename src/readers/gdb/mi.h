/* A parser for the output records of GDB/MI, for logs and for a live GDB alike. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

enum mi_kind { MI_STRING, MI_TUPLE, MI_LIST };

/* Values lie in one array, each followed by its descendants. */
struct mi_value {
    struct span key;  /* empty in a list of plain values */
    struct span text; /* of a string, with its escapes undone */
    uint32_t descendants;
    enum mi_kind kind;
};

/* A zeroed record is ready for mi_parse(). Its parts are valid until the next call. */
struct mi_record {
    char sigil; /* ^ * + = for results and notices, ~ @ & for text */
    bool has_token;
    uint64_t token;
    struct span class;              /* "done", "stopped" and so on */
    const struct mi_value *results; /* a tuple, or the string of a text record */
    const char *expected;           /* after MI_MALFORMED: what, and at which column from 1 */
    size_t column;

    VECTOR(struct mi_value) values;
    struct buffer line;
};

enum mi_status { MI_PARSED, MI_NOT_A_RECORD, MI_MALFORMED, MI_TOO_DEEP, MI_TOO_LARGE };

/* After MI_MALFORMED, the sigil and the class are still set. */
enum mi_status mi_parse(struct mi_record *record, struct span line);
void mi_free(struct mi_record *record);

/* These take NULL, and give NULL or an empty span for what is not there. */
const struct mi_value *mi_find(const struct mi_value *tuple, const char *key);
struct span mi_text(const struct mi_value *tuple, const char *key);

/* GDB leaks the fields of signals that did not stop the program into its next record. */
struct span mi_last_text(const struct mi_value *tuple, const char *key);

/* The child after `previous`, or the first one after NULL. */
const struct mi_value *mi_next(const struct mi_value *parent, const struct mi_value *previous);

/* Adds text as a C string that GDB reads back as one argument, whatever it holds. */
void mi_add_quoted(struct buffer *command, struct span text);
