/* The functions that share one body, because a compiler or a linker found their code to be equal.
 */
#pragma once

#include "base/buffer.h"
#include "base/pool.h"

/* Zeroed but for its start, it is empty. */
struct sharers {
    uint64_t start;
    VECTOR(const char *) symbols;
    struct pool spellings; /* for each of those, what the source calls it */
};

/* Keeps the pointer, unless that function is there already, under any of its symbols. */
void sharers_add(struct sharers *sharers, const char *symbol);

/* Adds the name of them all, which is the same whichever of them the linker kept. */
void sharers_add_name(struct buffer *out, const struct sharers *sharers);

/* The symbol of the one function that has this name in DWARF, or NULL. */
const char *sharers_find(const struct sharers *sharers, const char *dwarf_name);

void sharers_free(struct sharers *sharers);

/* Whether a symbol may be of the function that has this name in DWARF, or of a clone of it. */
bool symbol_is_of(const char *symbol, const char *dwarf_name);
