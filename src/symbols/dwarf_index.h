/* Finds the unit and the function at an address. A unit is indexed when one first falls in it. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/table.h"

struct die_range {
    uint64_t from, to;
    Dwarf_Die die;
    size_t unit; /* its place in `units` */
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

    /* The linker moves what it discards to 0, where its lines mix with those of any real code. */
    VECTOR(Dwarf_Die) discarded;
    uint64_t discarded_end;
};

/* A zeroed index is empty. */
struct dwarf_index {
    struct die_ranges by_address; /* clang writes no .debug_aranges, so this is our own */
    VECTOR(struct dwarf_unit) units;
};

/* `at_zero` is the function that really is at address 0, or NULL. */
void dwarf_index_build(struct dwarf_index *index, Dwarf *dwarf,
                       const struct function_range *at_zero);

/* NULL if no unit covers the address. `function` is NULL if none of its functions does. */
struct dwarf_unit *dwarf_index_find(struct dwarf_index *index, uint64_t address,
                                    const struct function_range *at_zero,
                                    const struct die_range **function);

/* The name that its symbol has, if it says, and otherwise the one in the source; or NULL. */
const char *die_name(Dwarf_Die *die);

void dwarf_index_free(struct dwarf_index *index);
