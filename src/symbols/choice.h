/* Chooses the symbol file for a module, and never one that is known to be of another build. */
#pragma once

#include "symbols/library.h"

/* The mapping has a module, and may lack all else. Warns, through the library, of doubts. */
struct symbol_table *choose_table(struct symbol_library *library, const struct mapping *mapping);

/* Whether a file may name addresses in a module, which may be NULL. Warns as choose_table() does.
 */
bool table_may_name(struct symbol_library *library, const struct symbol_table *table,
                    const struct module *module);
