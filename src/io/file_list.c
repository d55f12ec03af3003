#include "io/file_list.h"

#include <fts.h>
#include <sys/stat.h>

static void add_path(struct file_list *list, const char *path, size_t name_offset) {
    const char *copy = arena_copy(&list->arena, span_of(path));
    if (!copy)
        return;
    VECTOR_PUSH(&list->paths, copy);
    VECTOR_PUSH(&list->names, copy + name_offset + strspn(copy + name_offset, "/"));
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_folder_at(const FTSENT *entry, const char *path) {
    struct stat status;
    return entry->fts_info == FTS_D && path && !stat(path, &status) &&
           status.st_dev == entry->fts_statp->st_dev && status.st_ino == entry->fts_statp->st_ino;
}

bool file_list_add(struct file_list *list, const char *operand, const char *excluded,
                   tracemill_error *error) {
    struct stat status;
    if (!strcmp(operand, "-") || stat(operand, &status) || !S_ISDIR(status.st_mode)) {
        const char *slash = strrchr(operand, '/');
        add_path(list, operand, slash ? (size_t)(slash - operand) : 0);
        return memory_check(error);
    }
    FTS *walk = fts_open((char *[]){(char *)operand, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return fail_system(error, operand, "search");
    size_t before = list->paths.count;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        unsigned kind = entry->fts_info;
        if (entry->fts_level && (entry->fts_name[0] == '.' || is_folder_at(entry, excluded)))
            fts_set(walk, entry, FTS_SKIP);
        else if (kind != FTS_D && kind != FTS_DP && kind != FTS_DC && kind != FTS_DEFAULT)
            add_path(list, entry->fts_path, strlen(operand)); /* opening it tells of any trouble */
    }
    fts_close(walk);
    return memory_check(error) &&
           (list->paths.count > before ||
            fail(error, TRACEMILL_IO, "%s: is a folder with no files", operand));
}

void file_list_free(struct file_list *list) {
    VECTOR_FREE(&list->paths);
    VECTOR_FREE(&list->names);
    arena_free(&list->arena);
}
