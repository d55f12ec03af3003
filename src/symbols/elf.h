/* ELF files, through elfutils: functions from the symbol table, and positions from DWARF. */
#pragma once

#include "base/warnings.h"
#include "symbols/debug_file.h"

/* Reads the parser's input, which must be a plain file. Finds a separate debug file too. */
bool elf_parse(struct map_parser *parser, tracemill_error *error);

/* In plt.c: adds a function "NAME@plt" for each stub of x86, ARM or RISC-V. */
void elf_add_plt(struct table_builder *builder, Elf *elf);

/* A place in the source. The function is NULL in the outermost, which was not inlined. */
struct source_position {
    const char *function, *file;
    uint32_t line;
};

struct source_positions {
    const struct source_position *items;
    size_t count;
};

/* Where a module's DWARF is. */
struct debug_source {
    struct elf_file file; /* the module's own, or its debug file */
    const char *path;
    uint64_t bias; /* by which the code was moved after the DWARF was written */
    struct build_finder finder;
};

/* Takes over the source's file. NULL if there is no memory. */
struct debug_info *debug_info_new(struct debug_source source);

/* NULL if there is none. The bias leads from its addresses to the table's. */
struct Dwarf *debug_info_dwarf(struct debug_info *info, uint64_t *bias);

/* Adds the functions that only DWARF shows to share the range, to it and to its name. */
void debug_info_find_sharers(struct symbol_table *table, const struct function_range *function);

/* Innermost first, and valid until the next call. Empty if DWARF does not cover the address, and
 * in shared code, whose lines would be those of just one of its functions. */
struct source_positions debug_info_find(const struct symbol_table *table, uint64_t address,
                                        struct warnings *warnings);

/* The same in shared code, for the function of one symbol. */
struct source_positions debug_info_find_as(const struct symbol_table *table, uint64_t address,
                                           const char *symbol, struct warnings *warnings);

/* What the call that ends at the address calls, by its name in DWARF; or NULL. */
const char *debug_info_callee(const struct symbol_table *table, uint64_t address);

void debug_info_free(struct debug_info *info);
