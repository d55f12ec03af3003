/* ELF files, through elfutils: functions from the symbol table, and positions from DWARF. */
#pragma once

#include "base/warnings.h"
#include "symbols/file.h"

/* Reads the parser's input, which must be a plain file. Finds a separate debug file too. */
bool elf_parse(struct map_parser *parser, tracemill_error *error);

/* In plt.c: adds a function "NAME@plt" for each stub of x86-64 or aarch64. */
struct Elf;
void elf_add_plt(struct table_builder *builder, struct Elf *elf);

/* A place in the source. The function is NULL in the outermost, which was not inlined. */
struct source_position {
    const char *function, *file;
    uint32_t line;
};

struct source_positions {
    const struct source_position *items;
    size_t count;
};

/* Takes over `session`, a Dwfl that holds `module`. NULL if there is no memory. */
struct Dwfl;
struct Dwfl_Module;
struct debug_info *debug_info_new(struct Dwfl *session, struct Dwfl_Module *module,
                                  const struct symbol_file *file);

/* Innermost first, and valid until the next call. Empty if DWARF does not cover the address. */
struct source_positions debug_info_find(const struct symbol_table *table, uint64_t address,
                                        struct warnings *warnings);

void debug_info_free(struct debug_info *info);
