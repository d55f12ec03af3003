/* All the symbol files that the user has pointed at. Those in folders are read on demand. */
#pragma once

#include <pthread.h>

#include "base/memo.h"
#include "base/warnings.h"
#include "model/address_space.h"
#include "model/tables.h"
#include "symbols/debuginfod.h"
#include "symbols/file.h"

/* Where the user says that a file's code was. */
struct placement {
    enum { PLACE_AS_LINKED, PLACE_CODE, PLACE_IMAGE } of;
    uint64_t address;
};

#define AS_LINKED ((struct placement){PLACE_AS_LINKED, 0})

/* A file, or a block of one, that may describe the module that it is named for. */
struct candidate {
    const char *path;
    struct symbol_table *table; /* NULL until it is read, and if it is no symbol file */
    bool tried;
    bool direct;   /* named by the user, not found in a folder */
    bool is_filed; /* under its build ID, if it has one */
    struct placement placement;
    struct candidate *next;          /* for the same module */
    struct candidate *next_of_build; /* with the same build ID */
};

/* The file beside a map that the map is named for. It need not exist, or be an executable. */
struct executable {
    const char *path;
    struct candidate *map;
    size_t module; /* equal for copies of one module */
};

typedef VECTOR(struct executable) executable_list;

struct candidate_chain {
    struct candidate *first, *last;
};

/* Even looking things up reads files and fills caches, so all use is between enter and leave. */
struct symbol_library {
    pthread_mutex_t lock;
    struct warnings *warnings; /* of whoever holds the lock */

    VECTOR(struct symbol_file *) files;
    VECTOR(struct candidate *) direct;
    size_t stripped_count;  /* of files that were named directly, and have no functions */
    struct pool modules;    /* their names, in lower case */
    struct memo candidates; /* a chain for each of those */
    executable_list executables;
    bool knows_executables;

    struct pool build_ids;
    struct memo builds;               /* for each of those */
    VECTOR(struct candidate *) found; /* in folders */
    size_t indexed;                   /* of those, how many were looked into for a build ID */
    struct debuginfod servers;

    struct tables rom_mappings;
    struct address_space rom;
    struct memo rom_tables; /* for each segment of `rom` */

    struct arena arena;
    struct buffer scratch;
};

void library_init(struct symbol_library *library);
void library_enter(struct symbol_library *library, struct warnings *warnings);
void library_leave(struct symbol_library *library);

/* Adds a file, or a folder to search. */
bool library_add(struct symbol_library *library, const char *path, struct placement placement,
                 tracemill_error *error);

/* The first candidate for a module, whatever the case of its name. */
struct candidate *library_candidates(struct symbol_library *library, struct span module);

/* Reads the candidate if that has not been tried. NULL if it is no usable symbol file. */
struct symbol_table *library_table(struct symbol_library *library, struct candidate *candidate);

/* The ROM module at an address, or NULL. */
struct symbol_table *library_rom_table(struct symbol_library *library, uint64_t address);

void library_free(struct symbol_library *library);

/* In executables.c. With none, the code in samples is not worth collecting. */
const executable_list *library_executables(struct symbol_library *library);

/* The rest is in builds.c. */

/* Files a candidate under a build ID, or for NULL under the one that its path in a tree gives. */
void library_file_build(struct symbol_library *library, struct candidate *candidate,
                        const char *build_id);

/*
 * The candidate after `previous`, or the first after NULL, that may be of a build. It searches
 * further only as it must: through every file of the folders, and then on the servers.
 */
struct candidate *library_next_of_build(struct symbol_library *library, const char *build_id,
                                        const struct candidate *previous);

struct build_finder library_finder(struct symbol_library *library);
