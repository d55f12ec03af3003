#include "symbols/library.h"

#include <ctype.h>
#include <dirent.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/code_match.h"
#include "symbols/debug_file.h"

void library_init(struct symbol_library *library) {
    *library = (struct symbol_library){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void library_enter(struct symbol_library *library, struct warnings *warnings) {
    pthread_mutex_lock(&library->lock);
    library->warnings = warnings;
}

void library_leave(struct symbol_library *library) {
    library->warnings = NULL;
    pthread_mutex_unlock(&library->lock);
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

struct candidate *library_candidates(struct symbol_library *library, struct span module) {
    struct span key = module_key(library, module);
    const char *known = pool_find(&library->modules, key.data, key.size);
    const struct candidate_chain *chain =
        known ? MEMO(&library->candidates, struct candidate_chain, known) : NULL;
    return chain ? chain->first : NULL;
}

static struct candidate *add_candidate(struct symbol_library *library, struct span module,
                                       struct candidate candidate) {
    const char *key = pool_add_text(&library->modules, module_key(library, module));
    struct candidate_chain *chain =
        key ? MEMO(&library->candidates, struct candidate_chain, key) : NULL;
    struct candidate *added = arena_alloc(&library->arena, sizeof *added);
    if (!chain || !added)
        return NULL;
    *added = candidate;
    *(chain->last ? &chain->last->next : &chain->first) = added;
    chain->last = added;
    if (!candidate.direct)
        VECTOR_PUSH(&library->found, added);
    library->knows_executables = false;
    library_file_build(library, added, candidate.table ? candidate.table->build_id : NULL);
    return added;
}

static void add_rom_table(struct symbol_library *library, struct symbol_table *table) {
    struct mapping mapping = {.address = table->code_start,
                              .size = table->code_end - table->code_start,
                              .flags = MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE};
    mapping.module = tables_module(&library->rom_mappings, span_of(table->module), span_of(""));
    struct segment *segment =
        address_space_segment(&library->rom, tables_mapping(&library->rom_mappings, mapping));
    struct symbol_table **slot =
        segment ? MEMO(&library->rom_tables, struct symbol_table *, segment) : NULL;
    if (!slot || *slot)
        return;
    *slot = table;
    address_space_load(&library->rom, segment, 0);
    const struct segment *other = address_space_overlap(&library->rom, segment);
    if (other)
        warn(library->warnings,
             "%s and %s describe the same ROM addresses, which stay unnamed; give only the "
             "file of the device's own ROM",
             (*MEMO(&library->rom_tables, struct symbol_table *, other))->path, table->path);
}

struct symbol_table *library_rom_table(struct symbol_library *library, uint64_t address) {
    const struct segment *segment = address_space_sole_holder(&library->rom, address);
    return segment ? *MEMO(&library->rom_tables, struct symbol_table *, segment) : NULL;
}

static const struct symbol_file *load(struct symbol_library *library, const char *path,
                                      tracemill_error *error) {
    struct symbol_file *file = arena_alloc(&library->arena, sizeof *file);
    if (!file || !VECTOR_RESERVE(&library->files, library->files.count + 1)) {
        fail_memory(error);
        return NULL;
    }
    file->finder = library_finder(library);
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
    if (!file && error.status != TRACEMILL_FOREIGN && error.status != TRACEMILL_NO_MEMORY)
        warn(library->warnings, "%s", error.message);
    return file;
}

struct symbol_table *library_table(struct symbol_library *library, struct candidate *candidate) {
    if (!candidate->tried) {
        const struct symbol_file *file = load_found(library, candidate->path);
        if (file && file->tables.count == 1 && !file->tables.items->in_rom)
            candidate->table = file->tables.items;
        candidate->tried = file || !memory_has_failed();
    }
    return candidate->table;
}

/* A process's maps know a library by the file that its link leads to. */
static void add_direct(struct symbol_library *library, struct candidate candidate) {
    struct span name = span_of(candidate.table->module);
    struct candidate *added = add_candidate(library, name, candidate);
    char *target = candidate.table->is_elf ? realpath(candidate.path, NULL) : NULL;
    if (added)
        VECTOR_PUSH(&library->direct, added);
    if (target && !span_equal(symbol_file_module(span_of(target)), name))
        add_candidate(library, symbol_file_module(span_of(target)), candidate);
    free(target);
}

static void add_tables(struct symbol_library *library, const struct symbol_file *file, bool direct,
                       struct placement placement) {
    VECTOR_EACH (table, &file->tables) {
        struct candidate candidate = {.path = file->path,
                                      .table = table,
                                      .tried = true,
                                      .direct = direct,
                                      .placement = placement};
        table->was_moved = placement.of != PLACE_AS_LINKED;
        if (table->in_rom && placement.of == PLACE_AS_LINKED)
            add_rom_table(library, table);
        else if (direct)
            add_direct(library, candidate);
        else
            add_candidate(library, span_of(table->module), candidate);
    }
}

static void add_found(struct symbol_library *library, const char *path) {
    const char *extension = strrchr(path, '.');
    if (extension && !strcasecmp(extension, ".symbol")) { /* its modules show only inside it */
        const struct symbol_file *file = load_found(library, path);
        if (file && (file->tables.items->in_rom || file->tables.items->in_rofs))
            add_tables(library, file, false, AS_LINKED);
        return;
    }
    struct span name = span_base_name(span_of(path));
    bool is_of_jit = span_starts(name, "perf-") && span_ends(name, ".map") &&
                     is_digit(name.data[strlen("perf-")]);
    add_candidate(library, is_of_jit ? name : symbol_file_module(span_of(path)),
                  (struct candidate){.path = arena_copy(&library->arena, span_of(path))});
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
            warn(library->warnings, "%s: cannot search: %s", entry->fts_path,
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

static bool is_e32(const char *path) {
    tracemill_error error = {0};
    struct input *input = input_open(path, &error);
    bool is = input && e32_has_signature(input_peek(input, KIB));
    input_close(input);
    return is;
}

/* Its name may be in another case, which only a search of the folder shows. */
static bool find_map_beside(const char *path, struct buffer *map) {
    buffer_printf(map, "%s.map", path);
    if (!access(buffer_text(map), F_OK))
        return true;
    struct span name = span_base_name(span_of(path));
    buffer_set(map, folder_of(path));
    DIR *folder = opendir(map->size ? buffer_text(map) : ".");
    bool found = false;
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        found = !strncasecmp(entry->d_name, name.data, name.size) &&
                !strcasecmp(entry->d_name + name.size, ".map");
        buffer_add_text(map, found ? entry->d_name : "");
    }
    if (folder)
        closedir(folder);
    return found;
}

/* An executable has no names. It and its map are taken as a folder of the two would be. */
static bool add_e32(struct symbol_library *library, const char *path, tracemill_error *error) {
    struct buffer map = {0};
    bool has_map = find_map_beside(path, &map);
    if (has_map) {
        add_found(library, path);
        add_found(library, buffer_text(&map));
    }
    buffer_free(&map);
    return has_map ? memory_check(error)
                   : fail(error, TRACEMILL_FOREIGN,
                          "%s: a Symbian executable has no names; put its map, %s.map, beside it",
                          path, span_base_name(span_of(path)).data);
}

/* A core or a perf.data is unwound with the program's own tables, which stripping leaves. */
static bool add_stripped(struct symbol_library *library, const char *path, tracemill_error *error) {
    char *target = realpath(path, NULL);
    add_found(library, path);
    if (target && !span_equal(span_base_name(span_of(target)), span_base_name(span_of(path))))
        add_found(library, target);
    free(target);
    warn(library->warnings,
         "%s: this ELF file has no functions, so it serves only to unwind a core or a perf.data; "
         "add its debug file for names",
         path);
    library->stripped_count++;
    return memory_check(error);
}

bool library_add(struct symbol_library *library, const char *path, struct placement placement,
                 tracemill_error *error) {
    struct stat status;
    bool exists = !stat(path, &status);
    if (exists && S_ISREG(status.st_mode) && placement.of == PLACE_AS_LINKED && is_e32(path))
        return add_e32(library, path, error);
    if (exists && S_ISDIR(status.st_mode))
        return placement.of == PLACE_AS_LINKED
                   ? add_folder(library, path, error)
                   : fail(error, TRACEMILL_USAGE, "%s: an address places one file, not a folder",
                          path);
    tracemill_error failure = {0};
    const struct symbol_file *file = load(library, path, &failure);
    if (!file && failure.status == TRACEMILL_FOREIGN && placement.of == PLACE_AS_LINKED &&
        elf_file_has_code(path))
        return add_stripped(library, path, error);
    if (!file) {
        *error = failure;
        return false;
    }
    if (placement.of != PLACE_AS_LINKED && file->tables.count > 1)
        return fail(error, TRACEMILL_USAGE,
                    "%s: an address places one module, and this file has %zu", path,
                    file->tables.count);
    add_tables(library, file, true, placement);
    return memory_check(error);
}

void library_free(struct symbol_library *library) {
    VECTOR_EACH (file, &library->files)
        symbol_file_free(*file);
    VECTOR_FREE(&library->files);
    VECTOR_FREE(&library->direct);
    VECTOR_FREE(&library->found);
    VECTOR_FREE(&library->executables);
    pool_free(&library->modules);
    memo_free(&library->candidates);
    address_space_free(&library->rom);
    memo_free(&library->rom_tables);
    tables_free(&library->rom_mappings);
    pool_free(&library->build_ids);
    memo_free(&library->builds);
    debuginfod_close(&library->servers);
    arena_free(&library->arena);
    buffer_free(&library->scratch);
}
