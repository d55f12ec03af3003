/* Chooses the symbol file for a loaded module, and works out how far its addresses moved. */
#pragma once

#include "symbols/library.h"

struct placed_table {
    const struct symbol_table *table; /* NULL if there is none */
    uint64_t bias;                    /* run-time address less link address */
};

/* Warns, through the library, of a poor fit and of rival files. */
struct placed_table fit_segment(struct symbol_library *library, const struct segment *segment);

/* Puts the start of the table's code at an address, or leaves it where it was linked for UNKNOWN.
 */
struct placed_table fit_at(struct symbol_library *library, const struct symbol_table *table,
                           uint64_t address);

/* Whether two paths are in one folder. */
bool same_folder(const char *a, const char *b);
