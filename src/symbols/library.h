/* All the symbol files that the user has pointed at. Those in folders are read on demand. */
#pragma once

#include "base/memo.h"
#include "model/address_space.h"
#include "symbols/file.h"

/* A file, or a block of one, that may describe the module that it is named for. */
struct candidate {
    const char *path;
    const struct symbol_table *table; /* NULL until it is read, and if it is no symbol file */
    bool tried;
    bool direct;            /* named by the user, not found in a folder */
    uint64_t address;       /* from PATH@ADDRESS, or UNKNOWN */
    struct candidate *next; /* for the same module */
};

/* A zeroed library is empty. */
struct symbol_library {
    VECTOR(struct symbol_file *) files;
    VECTOR(struct candidate *) direct;
    struct pool modules;    /* their names, in lower case */
    struct memo candidates; /* the first for each of those */
    struct address_space rom;
    struct memo rom_tables; /* for each segment of `rom` */
    struct pool warnings;   /* each once, in order */
    struct arena arena;
    struct buffer scratch;
};

/* Adds a file, or a folder to search. `address` may be UNKNOWN. */
bool library_add(struct symbol_library *library, const char *path, uint64_t address,
                 tracemill_error *error);

/* The first candidate for a module, whatever the case of its name. */
struct candidate *library_candidates(struct symbol_library *library, struct span module);

/* The same for the module numbered `id`, from 1 to pool_count(&library->modules). */
struct candidate *library_candidates_at(struct symbol_library *library, size_t id);

/* Reads the candidate if that has not been tried. NULL if it is no usable symbol file. */
const struct symbol_table *library_table(struct symbol_library *library,
                                         struct candidate *candidate);

/* The ROM module at an address, or NULL. */
const struct symbol_table *library_rom_table(struct symbol_library *library, uint64_t address);

void library_warn(struct symbol_library *library, const char *format, ...) PRINTF_LIKE(2);
void library_free(struct symbol_library *library);
