#include "symbols/library.h"

#include <ctype.h>
#include <fts.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

void library_warn(struct symbol_library *library, const char *format, ...) {
    char message[2 * KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pool_add_text(&library->warnings, span_of(message));
}

/* Lower case, less the version that Symbian may put in a name: "euser{000a0000}.dll". */
static struct span module_key(struct symbol_library *library, struct span module) {
    library->scratch.size = 0;
    bool in_version = false;
    for (size_t i = 0; i < module.size; i++) {
        in_version |= module.data[i] == '{';
        if (!in_version)
            buffer_add_byte(&library->scratch, (unsigned)tolower((uint8_t)module.data[i]));
        in_version &= module.data[i] != '}';
    }
    return buffer_span(&library->scratch);
}

struct candidate *library_candidates_at(struct symbol_library *library, size_t id) {
    struct candidate **first = memo_at(&library->candidates, id, sizeof(struct candidate *));
    return first ? *first : NULL;
}

struct candidate *library_candidates(struct symbol_library *library, struct span module) {
    struct span key = module_key(library, module);
    return library_candidates_at(library,
                                 pool_id(pool_find(&library->modules, key.data, key.size)));
}

static void add_candidate(struct symbol_library *library, struct span module,
                          struct candidate candidate) {
    const char *key = pool_add_text(&library->modules, module_key(library, module));
    struct candidate **link = key ? MEMO(&library->candidates, struct candidate *, key) : NULL;
    struct candidate *added = arena_alloc(&library->arena, sizeof *added);
    if (!link || !added)
        return;
    while (*link)
        link = &(*link)->next;
    *link = added;
    *added = candidate;
    if (candidate.direct)
        VECTOR_PUSH(&library->direct, added);
}

static void add_rom_table(struct symbol_library *library, const struct symbol_table *table) {
    struct segment *segment =
        address_space_segment(&library->rom, span_of(table->module), table->code_start,
                              table->code_end - table->code_start);
    const struct symbol_table **slot =
        segment ? MEMO(&library->rom_tables, const struct symbol_table *, segment) : NULL;
    if (!slot || *slot)
        return;
    *slot = table;
    segment_load(segment, 0);
    const struct segment *other = address_space_overlap(&library->rom, segment);
    if (other)
        library_warn(library,
                     "%s and %s describe the same ROM addresses, which stay unnamed; give only the "
                     "file of the device's own ROM",
                     (*MEMO(&library->rom_tables, const struct symbol_table *, other))->path,
                     table->path);
}

const struct symbol_table *library_rom_table(struct symbol_library *library, uint64_t address) {
    const struct segment *segment = address_space_find(&library->rom, address, 0, NULL, &ALL_TIME);
    return segment ? *MEMO(&library->rom_tables, const struct symbol_table *, segment) : NULL;
}

static const struct symbol_file *load(struct symbol_library *library, const char *path,
                                      tracemill_error *error) {
    struct symbol_file *file = arena_alloc(&library->arena, sizeof *file);
    if (!file || !VECTOR_RESERVE(&library->files, library->files.count + 1)) {
        fail_memory(error);
        return NULL;
    }
    if (!symbol_file_load(file, path, error)) {
        symbol_file_free(file);
        return NULL;
    }
    library->files.items[library->files.count++] = file;
    return file;
}

/* A file in a folder that is no symbol file is skipped, but one that cannot be read is told of. */
static const struct symbol_file *load_found(struct symbol_library *library, const char *path) {
    tracemill_error error = {0};
    const struct symbol_file *file = load(library, path, &error);
    if (error.status == TRACEMILL_NO_MEMORY)
        memory_note_failure();
    else if (!file && error.status != TRACEMILL_FOREIGN)
        library_warn(library, "%s", error.message);
    return file;
}

const struct symbol_table *library_table(struct symbol_library *library,
                                         struct candidate *candidate) {
    if (!candidate->tried) {
        const struct symbol_file *file = load_found(library, candidate->path);
        if (file && file->tables.count == 1 && !file->tables.items->in_rom)
            candidate->table = file->tables.items;
        candidate->tried = true;
    }
    return candidate->table;
}

static void add_tables(struct symbol_library *library, const struct symbol_file *file, bool direct,
                       uint64_t address) {
    VECTOR_EACH (table, &file->tables) {
        if (table->in_rom && address == UNKNOWN)
            add_rom_table(library, table);
        else
            add_candidate(library, span_of(table->module),
                          (struct candidate){file->path, table, true, direct, address, NULL});
    }
}

static void add_found(struct symbol_library *library, const char *path) {
    const char *extension = strrchr(path, '.');
    if (extension && !strcasecmp(extension, ".symbol")) { /* its modules show only inside it */
        const struct symbol_file *file = load_found(library, path);
        if (file && (file->tables.items->in_rom || file->tables.items->in_rofs))
            add_tables(library, file, false, UNKNOWN);
        return;
    }
    add_candidate(
        library, symbol_file_module(span_of(path)),
        (struct candidate){.path = arena_copy(&library->arena, span_of(path)), .address = UNKNOWN});
}

static int compare_entries(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool add_folder(struct symbol_library *library, const char *path, tracemill_error *error) {
    FTS *walk =
        fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
    if (!walk)
        return fail_system(error, path, "search");
    struct pool visited = {0}; /* links may lead to a folder by many ways */
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F) {
            add_found(library, entry->fts_path);
        } else if (entry->fts_info == FTS_DNR) {
            library_warn(library, "%s: cannot search: %s", entry->fts_path,
                         strerror(entry->fts_errno));
        } else if (entry->fts_info == FTS_D) {
            uint64_t identity[] = {entry->fts_statp->st_dev, entry->fts_statp->st_ino};
            if (pool_find(&visited, identity, sizeof identity))
                fts_set(walk, entry, FTS_SKIP);
            pool_add(&visited, identity, sizeof identity, 0);
        }
    }
    pool_free(&visited);
    fts_close(walk);
    return memory_check(error);
}

bool library_add(struct symbol_library *library, const char *path, uint64_t address,
                 tracemill_error *error) {
    struct stat status;
    if (!stat(path, &status) && S_ISDIR(status.st_mode))
        return address == UNKNOWN ? add_folder(library, path, error)
                                  : fail(error, TRACEMILL_USAGE,
                                         "%s: @ADDRESS places one file, not a folder", path);
    const struct symbol_file *file = load(library, path, error);
    if (!file)
        return false;
    if (address != UNKNOWN && file->tables.count > 1)
        return fail(error, TRACEMILL_USAGE, "%s: @ADDRESS places one module, and this file has %zu",
                    path, file->tables.count);
    add_tables(library, file, true, address);
    return memory_check(error);
}

void library_free(struct symbol_library *library) {
    VECTOR_EACH (file, &library->files)
        symbol_file_free(*file);
    VECTOR_FREE(&library->files);
    VECTOR_FREE(&library->direct);
    pool_free(&library->modules);
    memo_free(&library->candidates);
    address_space_free(&library->rom);
    memo_free(&library->rom_tables);
    pool_free(&library->warnings);
    arena_free(&library->arena);
    buffer_free(&library->scratch);
}
