/*
 * The ELF files that a recorded process ran, found again on this machine. A file is used only if
 * its build ID, or failing that its inode, shows that it is the recorded one.
 */
#pragma once

#include <stdatomic.h>

#include "base/worker.h"
#include "symbols/library.h"
#include "unwind/frame_rules.h"

#define VDSO_MODULE "[vdso]"

/* What a recording says of a file. */
struct file_identity {
    const struct module *module;
    uint64_t inode, generation; /* each 0 if it is not known */
};

/* Where and when a recording was made. Zeroed, nothing is known. */
struct recording_origin {
    enum { HOST_UNKNOWN, HOST_THIS, HOST_OTHER } host;
    bool has_this_release; /* of the kernel */
    bool has_owner;
    uid_t owner;
    time_t ended; /* or 0 */
};

struct module_file {
    struct file_identity identity;
    struct module_files *files;
    const char *path; /* where it was found */
    Elf *elf;         /* NULL if it was not */
    int copy_fd;      /* of an image in memory, or -1 */
    struct frame_rules rules;
    struct buffer debug_path; /* the latest that was tried */

    pthread_mutex_t lock; /* of the two below, until the symbols are read */
    struct symbol_file symbols;
    bool has_read_symbols;
};

/* A zeroed set needs only its first three members. */
struct module_files {
    struct recording_origin origin;
    struct symbol_library *library; /* the user's, or NULL */
    struct warnings *warnings;
    struct pool by_identity;
    struct arena paths;

    VECTOR(struct module_file *) expected;
    atomic_size_t next_expected;
    struct side_job reading_ahead;
};

/* The module must outlive the set. NULL if there is no memory. */
struct module_file *module_file_find(struct module_files *files, struct file_identity identity);

/* For a module whose whole image the recording holds. Call it before the first search for it. */
void module_file_give(struct module_files *files, struct file_identity identity, struct span image);

/* Names a module whose symbols will be needed, after those that were named before. */
void module_files_expect(struct module_files *files, const struct module *module);

/* Starts to read their symbols on another thread. Call it once, with the origin set. */
void module_files_read_ahead(struct module_files *files);

/* NULL if it has no symbols. With a library, call this from inside it. */
struct symbol_table *module_file_symbols(struct module_file *file);

/* The path of a file that perf has saved of a build, such as "elf". NULL if there can be none. */
const char *perf_cache_path(struct buffer *path, const char *build_id, const char *name);

void module_files_free(struct module_files *files);
