/* Files that the user named and that no loaded module claims. They apply where they are placed. */
#pragma once

#include "symbols/fit.h"

struct loose_table {
    struct placed_table placed;
    struct mapping extent; /* its offset is the table's place in the list */
};

/* Zeroed, they are empty. Add all of them before the first lookup. */
struct loose_tables {
    struct loose_table *items;
    size_t count, capacity;
    size_t indexed;
    struct address_space extents;
    struct pool verdicts;
};

void loose_add(struct loose_tables *loose, struct placed_table placed);

/* No table, if none has a function there or two disagree. The module may be NULL. */
struct location loose_find(struct loose_tables *loose, struct symbol_library *library,
                           uint64_t address, const struct module *module);

/* None, too, if two tables disagree. */
struct variable_location loose_find_variable(const struct loose_tables *loose, uint64_t address);

void loose_free(struct loose_tables *loose);
