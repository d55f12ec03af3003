/* Several symbols at one address: the names of one function, or functions that were folded into
 * one. */
#pragma once

#include "symbols/table.h"

/*
 * Chooses among the function symbols at one address, which are sorted from the most preferred. If
 * they are different functions, the table learns of that, and the result has the name of them all.
 */
const struct symbol *aliases_choose(struct symbol_table *table, enum folding folding,
                                    struct symbol *symbols, size_t count);
