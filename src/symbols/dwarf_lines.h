/*
 * A unit's line table, in its sequences. libdw sorts the rows of all sequences into one list, which
 * mixes the lines of real code with those of code that the linker discarded or folded into it.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/vector.h"

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

/* The rows of one section's code. */
struct line_sequence {
    uint64_t from, to;
    size_t first_row, row_count;
};

/* A zeroed table is empty. */
struct line_table {
    VECTOR(struct line_row) rows;
    VECTOR(struct line_sequence) sequences; /* by their start */
    bool is_read;
};

/* Keeps the sequences before any damage. */
void line_table_read(struct line_table *table, Dwarf_Die *unit);

/* What tells a function's own sequence from others at its addresses. */
struct line_query {
    uint64_t address;
    uint64_t from, to;   /* of the function's code, or 0 */
    uint64_t line;       /* where it is declared, or 0 */
    bool starts_at_zero; /* its section does, like all that were discarded */
};

/* NULL if there is none. */
const struct line_row *line_table_find(const struct line_table *table, struct line_query query);

void line_table_free(struct line_table *table);
