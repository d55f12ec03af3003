/* What DWARF's entries say of a function. */
#pragma once

#include <elfutils/libdw.h>

/* The name that its symbol has, if it says, and otherwise the one in the source; or NULL. */
const char *die_name(Dwarf_Die *die);

/* The line where it is declared, or 0. */
uint64_t die_line(Dwarf_Die *die);

/* An attribute of the entry itself, or 0. */
uint64_t die_number(Dwarf_Die *die, unsigned name);

/* The name of what a function calls at a return address. NULL unless the call is direct. */
const char *die_callee(Dwarf_Die *function, uint64_t return_address);
