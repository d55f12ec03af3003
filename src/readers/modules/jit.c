#include "readers/modules/jit.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAP_START "/tmp/perf-"

struct jit_map {
    const struct module *module;
    struct symbol_file symbols;
    bool is_tried;
};

const struct module *jit_module(struct tables *tables, uint64_t pid) {
    char path[64];
    snprintf(path, sizeof path, MAP_START "%" PRIu64 ".map", pid);
    return tables_module(tables, span_of(path), span_of(""));
}

bool is_jit_module(const struct module *module) {
    return span_starts(pool_span(module->path), MAP_START) &&
           span_ends(pool_span(module->path), ".map");
}

/* Python's rows have the size "b", and so look like those of nm. */
void jit_map_read(struct symbol_file *file, struct input *input) {
    if (!input)
        return;
    file->path = arena_copy(&file->names, span_of(input->name));
    file->kind = perf_map.name;
    struct map_parser parser = {file, {.input = input}, {.names = &file->names}};
    perf_map.parse(&parser);
    lines_free(&parser.lines);
    builder_free(&parser.builder);
    input_close(input);
}

/*
 * Anyone may write to /tmp. A recording has no process's user, but only root can record another's;
 * and a process that still runs tells its own.
 */
static bool is_of_process_user(const char *map, uid_t owner,
                               const struct recording_origin *origin) {
    char folder[64];
    struct stat process;
    uid_t recorder = origin->has_owner ? origin->owner : geteuid();
    const char *pid = map + strlen(MAP_START);
    snprintf(folder, sizeof folder, "/proc/%.*s", (int)strcspn(pid, "."), pid);
    return owner == recorder || (!recorder && !stat(folder, &process) && process.st_uid == owner);
}

static void load(struct jit_map *map, const struct module_files *files) {
    const char *path = map->module->path;
    tracemill_error ignored = {0};
    struct stat status;
    if (files->origin.host == HOST_OTHER || lstat(path, &status) || !S_ISREG(status.st_mode))
        return;
    if (is_of_process_user(path, status.st_uid, &files->origin))
        jit_map_read(&map->symbols, input_open(path, &ignored));
    else if (!files->library)
        warn(files->warnings,
             "%s is not used, since nothing shows that its owner ran that process; if so, give it "
             "with --symbols",
             path);
}

struct symbol_table *jit_symbols(struct jit_maps *maps, const struct module *module,
                                 const struct module_files *files) {
    struct jit_map *map = POOL_ENTRY(&maps->by_module, struct jit_map, module);
    if (!map)
        return NULL;
    if (!map->is_tried)
        load(map, files);
    map->is_tried = true;
    return map->symbols.tables.count ? map->symbols.tables.items : NULL;
}

void jit_maps_free(struct jit_maps *maps) {
    for (size_t id = 1; id <= pool_count(&maps->by_module); id++)
        symbol_file_free(&((struct jit_map *)pool_at(&maps->by_module, id))->symbols);
    pool_free(&maps->by_module);
}
