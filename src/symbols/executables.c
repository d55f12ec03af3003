/* The library's maps that may have an executable beside them, to match sampled code with. */
#include <strings.h>

#include "symbols/library.h"

static bool is_map(const struct candidate *candidate) {
    const char *extension = strrchr(candidate->path, '.');
    return extension && !strcasecmp(extension, ".map");
}

static void add_executables(struct symbol_library *library, struct candidate *first,
                            size_t module) {
    struct pool folders = {0};
    VECTOR(const char *) paths = {0}; /* of the first file in each of those that is no map */
    for (const struct candidate *file = first; file; file = file->next)
        if (!is_map(file) && !file->table &&
            pool_id(pool_add_text(&folders, folder_of(file->path))) > paths.count)
            VECTOR_PUSH(&paths, file->path);
    for (struct candidate *map = first; map && !memory_has_failed(); map = map->next) {
        if (!is_map(map) || map->placement.of != PLACE_AS_LINKED)
            continue;
        struct span folder = folder_of(map->path);
        size_t id = pool_id(pool_find(&folders, folder.data, folder.size));
        struct span stem = {map->path, strlen(map->path) - strlen(".map")};
        const char *path = map->direct               ? arena_copy(&library->arena, stem)
                           : id && id <= paths.count ? paths.items[id - 1]
                                                     : NULL;
        if (path)
            VECTOR_PUSH(&library->executables, (struct executable){path, map, module});
    }
    pool_free(&folders);
    VECTOR_FREE(&paths);
}

const executable_list *library_executables(struct symbol_library *library) {
    if (library->knows_executables)
        return &library->executables;
    library->executables.count = 0;
    for (size_t id = 0; id < MEMO_COUNT(&library->candidates, struct candidate_chain); id++)
        add_executables(library, MEMO_AT(&library->candidates, struct candidate_chain, id)->first,
                        id);
    library->knows_executables = !memory_has_failed();
    return &library->executables;
}
