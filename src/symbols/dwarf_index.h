/* Finds the unit and the function at an address. A unit is indexed when one first falls in it. */
#pragma once

#include "symbols/dwarf_lines.h"
#include "symbols/table.h"

struct die_range {
    uint64_t from, to;
    Dwarf_Die die;
    size_t order; /* for a unit, its place in `units` */
};

struct die_ranges {
    VECTOR(struct die_range) sorted;
    bool built;
};

struct dwarf_unit {
    Dwarf_Die die;     /* has the lines */
    Dwarf_Die entries; /* the same, or with -gsplit-dwarf the unit in the .dwo file */
    bool lacks_entries;
    struct die_ranges functions;
    struct line_table lines;
};

/* What one unit has at an address. */
struct dwarf_code {
    struct dwarf_unit *unit;
    const struct die_range *function; /* NULL if it has no entry for one there */
    bool starts_at_zero;              /* its section does */
};

/* A zeroed index is empty. */
struct dwarf_index {
    struct die_ranges by_address; /* clang writes no .debug_aranges, so this is our own */
    VECTOR(struct dwarf_unit) units;
    VECTOR(struct dwarf_code) found;
};

void dwarf_index_build(struct dwarf_index *index, Dwarf *dwarf);

/*
 * Fills `found` with the code at an address of the table. If it `wants_all`, that includes what the
 * linker folded into it, and other units' copies of an inline function.
 */
void dwarf_index_find(struct dwarf_index *index, const struct symbol_table *table, uint64_t address,
                      uint64_t bias, bool wants_all);

void dwarf_index_free(struct dwarf_index *index);
