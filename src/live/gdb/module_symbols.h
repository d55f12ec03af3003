/* The symbol tables of what a target has loaded, for names that GDB does not know. */
#pragma once

#include "live/gdb/target.h"
#include "live/place.h"

/* Each file is read once. A zeroed set is empty. */
struct module_symbols {
    struct pool paths, by_path;
};

/* Replaces the list. The program must be stopped. */
void module_symbols_list(struct module_symbols *symbols, struct target *target,
                         module_list *modules);

void module_symbols_free(struct module_symbols *symbols);

/* The first address of a place, if its module is loaded. */
bool target_find_place(struct target *target, const char *text, uint64_t *address);
