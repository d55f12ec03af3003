/* A new SQLite database. It is built in a temporary file, since the output may be a pipe. */
#pragma once

#include "base/pool.h"
#include "io/output.h"
#include "tracemill/tracemill.h"

struct database;

/* NULL on failure. Every later failure goes to the same error, and makes all else do nothing. */
struct database *database_open(tracemill_error *error);

void database_run(struct database *database, const char *sql);

struct cell {
    enum { CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT } type;
    int64_t integer;
    double real;
    struct span text;
};

static inline struct cell cell_signed(int64_t value) {
    return (struct cell){CELL_INTEGER, .integer = value};
}

/* NULL for UINT64_MAX, which is unknown. */
static inline struct cell cell_number(uint64_t value) {
    return value <= INT64_MAX
               ? cell_signed((int64_t)value)
               : (struct cell){value == UINT64_MAX ? CELL_NULL : CELL_REAL, .real = (double)value};
}

/* NULL for 0. */
static inline struct cell cell_id(uint64_t id) {
    return cell_number(id ? id : UINT64_MAX);
}

/* NULL for empty text. */
static inline struct cell cell_span(struct span text) {
    return (struct cell){text.size ? CELL_TEXT : CELL_NULL, .text = text};
}

static inline struct cell cell_text(const char *text) {
    return (struct cell){text ? CELL_TEXT : CELL_NULL, .text = span_of(text)};
}

static inline struct cell cell_if(bool is_known, struct cell cell) {
    return is_known ? cell : (struct cell){CELL_NULL, .integer = 0};
}

/* With a cell for each column. Text is bound, so it never becomes SQL. */
void database_insert(struct database *database, const char *table, const struct cell *cells,
                     size_t count);

#define INSERT(database, table, ...)                                                               \
    database_insert(database, table, (struct cell[]){__VA_ARGS__},                                 \
                    COUNT_OF(((struct cell[]){__VA_ARGS__})))

/* Copies it into the output. */
bool database_finish(struct database *database, struct output *output);

void database_close(struct database *database);
