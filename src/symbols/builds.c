/* The library's files by build ID. */
#include <errno.h>

#include "symbols/debug_file.h"
#include "symbols/library.h"

struct build {
    struct candidate_chain files;
    const struct candidate *last_stripped; /* of those that the chain starts with */
    bool was_asked_for;
};

static struct build *build_for(struct symbol_library *library, struct span build_id) {
    const char *key = pool_add_text(&library->build_ids, build_id);
    return key ? MEMO(&library->builds, struct build, key) : NULL;
}

/* ".build-id/ab/cdef.debug" */
static struct span id_in_path(struct span path, struct buffer *id) {
    struct span start;
    id->size = 0;
    if (span_split_last(path, ".build-id/", NULL, &path) && span_split(path, "/", &start, &path)) {
        span_take_suffix(&path, ".debug");
        buffer_printf(id, "%.*s%.*s", SPAN_FORMAT(start), SPAN_FORMAT(path));
    }
    return buffer_span(id);
}

void library_file_build(struct symbol_library *library, struct candidate *candidate,
                        const char *build_id) {
    struct span id =
        build_id ? span_of(build_id) : id_in_path(span_of(candidate->path), &library->scratch);
    struct build *build = id.size && !candidate->is_filed ? build_for(library, id) : NULL;
    if (!build)
        return;
    *(build->files.last ? &build->files.last->next_of_build : &build->files.first) = candidate;
    build->files.last = candidate;
    candidate->is_filed = true;
}

static void index_folders(struct symbol_library *library) {
    for (; library->indexed < library->found.count; library->indexed++) {
        struct candidate *file = library->found.items[library->indexed];
        struct build_id id;
        if (!file->is_filed && build_id_of_file(file->path, &id))
            library_file_build(library, file, id.text);
        if (memory_has_failed()) /* another handle may try it again */
            return;
    }
}

static void ask_servers(struct symbol_library *library, const char *build_id) {
    struct buffer path = {0};
    int failure = debuginfod_fetch(&library->servers, build_id, &path);
    struct candidate *fetched = failure ? NULL : arena_alloc(&library->arena, sizeof *fetched);
    if (fetched) {
        fetched->path = arena_copy(&library->arena, buffer_span(&path));
        library_file_build(library, fetched, build_id);
    } else if (failure && failure != ENOENT) {
        warn(library->warnings, "cannot fetch build %s from a debuginfod server: %s", build_id,
             strerror(failure));
    }
    buffer_free(&path);
}

struct candidate *library_next_of_build(struct symbol_library *library, const char *build_id,
                                        const struct candidate *previous) {
    for (struct build *build; (build = build_for(library, span_of(build_id)));) {
        struct candidate *next = previous ? previous->next_of_build : build->files.first;
        if (next || memory_has_failed())
            return next;
        if (library->indexed < library->found.count) {
            index_folders(library);
        } else if (library->servers.client && !build->was_asked_for) {
            build->was_asked_for = true;
            ask_servers(library, build_id);
        } else {
            break;
        }
    }
    return NULL;
}

/* Each stripped copy of a build asks for its debug file, and must not try all the others. */
static const struct candidate *first_useful(struct symbol_library *library, const char *build_id) {
    for (struct build *build; (build = build_for(library, span_of(build_id)));) {
        const struct candidate *next =
            library_next_of_build(library, build_id, build->last_stripped);
        if (!next || debug_file_is_useful(next->path))
            return next;
        build = build_for(library, span_of(build_id)); /* which the search may have moved */
        if (build)
            build->last_stripped = next;
    }
    return NULL;
}

static const char *path_of_build(void *library, const char *build_id, size_t index) {
    const struct candidate *candidate = first_useful(library, build_id);
    while (candidate && index--)
        candidate = library_next_of_build(library, build_id, candidate);
    return candidate ? candidate->path : NULL;
}

struct build_finder library_finder(struct symbol_library *library) {
    return (struct build_finder){path_of_build, library};
}
