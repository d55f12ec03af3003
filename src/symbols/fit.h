/* Works out how far a symbol file's addresses moved when its module was loaded. */
#pragma once

#include "symbols/library.h"

struct placed_table {
    struct symbol_table *table; /* NULL if there is none */
    uint64_t bias;              /* run-time address less link address */
    bool only_stored_moves;     /* code that is copied to RAM stays where it was linked */
};

struct location {
    const struct mapping *mapping;         /* NULL if the trace does not say */
    struct symbol_table *table;            /* NULL if the module has no symbols */
    const struct function_range *function; /* NULL if none covers the address */
    uint64_t link_address;
    const char *called_as; /* see location_callee() */
};

struct variable_location {
    const struct symbol_table *table;
    const struct variable *variable; /* NULL if none covers the address */
    uint64_t offset;
};

/* Whether a table's code is about as large as a mapping says. True if that has no size. */
bool fit_is_plausible(const struct symbol_table *table, const struct mapping *mapping);

/* Whether it cannot be of the build that ran: a Symbian load has the size of all of its code. */
bool fit_is_too_large(const struct symbol_table *table, const struct mapping *mapping);

/* For a mapping with an address. Warns, through the library, of a poor fit. */
struct placed_table fit_mapping(struct symbol_library *library, struct symbol_table *table,
                                const struct mapping *mapping);

struct placed_table fit_at(struct symbol_library *library, struct symbol_table *table,
                           struct placement placement);

/* What is at a run-time address. */
struct location fit_locate(struct placed_table placed, uint64_t address);

struct variable_location fit_locate_variable(struct placed_table placed, uint64_t address);

/* The link address of a frame that has only an offset, or UNKNOWN. */
uint64_t fit_offset(const struct symbol_table *table, const struct mapping *mapping,
                    uint64_t offset);
