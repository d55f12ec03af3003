#include "inject/sandbox/layout.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "io/spool.h"

enum { MOST_COPIED_BYTES = 64 * MIB, MOST_ENTRIES_SEARCHED = 5000 };

typedef VECTOR(const char *) path_list;

static struct span parent_of(struct span path) {
    span_split_last(path, "/", &path, NULL);
    return path;
}

static bool may(const char *path, int rights) {
    return !access(path, rights);
}

static bool is_foreign(const struct stat *status) {
    return geteuid() && (status->st_uid != geteuid() || status->st_gid != getegid());
}

static void take_our_rights(struct copy *copy) {
    copy->status.st_mode &= ~(mode_t)S_IRWXU;
    copy->status.st_mode |= (may(copy->path, R_OK) ? S_IRUSR : 0) |
                            (may(copy->path, W_OK) ? S_IWUSR : 0) |
                            (may(copy->path, X_OK) ? S_IXUSR : 0);
}

static bool is_worth_copying(const struct layout *layout, const char *path,
                             const struct stat *status) {
    return S_ISREG(status->st_mode) && may(path, R_OK | W_OK) &&
           layout->copied_bytes + (uint64_t)status->st_size <= MOST_COPIED_BYTES;
}

/* Adds its folders first. NULL for the root, which has the empty path, and for what is gone. */
static const struct copy *add_copy(struct layout *layout, struct span path) {
    if (!path.size)
        return NULL;
    const char *known = pool_find(&layout->copied_paths, path.data, path.size);
    if (known)
        return layout->copies.items[pool_id(known) - 1];
    add_copy(layout, parent_of(path));
    struct copy *copy = arena_alloc(&layout->memory, sizeof *copy);
    const char *text = arena_copy(&layout->memory, path);
    if (!copy || !text || lstat(text, &copy->status) ||
        !VECTOR_RESERVE(&layout->copies, layout->copies.count + 1) ||
        !pool_add_text(&layout->copied_paths, path))
        return NULL;
    copy->path = text;
    copy->has_content = is_worth_copying(layout, text, &copy->status);
    layout->copied_bytes += copy->has_content ? (uint64_t)copy->status.st_size : 0;
    if (is_foreign(&copy->status))
        take_our_rights(copy);
    VECTOR_PUSH(&layout->copies, copy);
    return copy;
}

/* Adds the paths of a folder's entries, until the list has `most`. */
static void list_folder(struct layout *layout, const char *folder, path_list *paths, size_t most) {
    DIR *entries = opendir(*folder ? folder : "/");
    struct buffer path = {0};
    for (const struct dirent *entry;
         entries && paths->count < most && (entry = readdir(entries));) {
        path.size = 0;
        buffer_printf(&path, "%s/%s", folder, entry->d_name);
        const char *kept = arena_copy(&layout->memory, buffer_span(&path));
        if (kept && !span_ends(buffer_span(&path), "/.") && !span_ends(buffer_span(&path), "/.."))
            VECTOR_PUSH(paths, kept);
    }
    if (entries)
        closedir(entries);
    buffer_free(&path);
}

static bool note_mounts(struct layout *layout) {
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return false;
    for (const struct mntent *entry; (entry = getmntent(table));)
        for (struct span path = span_of(entry->mnt_dir); span_starts(path, "/");)
            pool_add_text(&layout->mount_parents, path = parent_of(path));
    endmntent(table);
    return true;
}

static void add_layer(struct layout *layout, const char *path, enum layer_kind kind, size_t split) {
    const struct copy *root = add_copy(layout, (struct span){path, strlen(path)});
    if (root && (kind != LAYER_BIND || !(root->has_content || S_ISLNK(root->status.st_mode))))
        VECTOR_PUSH(&layout->layers, (struct layer){root, kind, split, .original = -1});
}

/* The sandbox has its own /dev and /proc. What gets no layer stays read-only. */
static void cover(struct layout *layout, const char *path) {
    struct stat status;
    struct statfs system;
    if (!strcmp(path, "/dev") || lstat(path, &status) || !S_ISDIR(status.st_mode) ||
        statfs(path, &system) || system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC)
        return;
    if (!pool_find(&layout->mount_parents, path, strlen(path))) {
        if (!(system.f_flags & ST_RDONLY))
            add_layer(layout, path, LAYER_OVERLAY, 0);
        return;
    }
    size_t split = layout->layers.count;
    if (may(path, R_OK | W_OK | X_OK))
        add_layer(layout, path, LAYER_SPLIT, 0);
    bool is_split = layout->layers.count > split;
    path_list entries = {0};
    list_folder(layout, path, &entries, SIZE_MAX);
    VECTOR_EACH (entry, &entries) {
        if (is_split)
            add_layer(layout, *entry, LAYER_BIND, split);
        cover(layout, *entry);
    }
    VECTOR_FREE(&entries);
}

/* Adds the path that a word leads to, or else the folder in which it would be created. */
static void add_place(struct layout *layout, const char *word, path_list *places) {
    char *path = word ? realpath(word, NULL) : NULL;
    const char *folder =
        word && !path ? arena_copy(&layout->memory, parent_of(span_of(word))) : NULL;
    if (folder)
        path = realpath(folder, NULL);
    const char *kept = path && path[1] ? arena_copy(&layout->memory, span_of(path)) : NULL;
    if (kept && !span_starts(span_of(kept), "/proc") && !span_starts(span_of(kept), "/sys")) {
        add_copy(layout, parent_of(span_of(kept)));
        VECTOR_PUSH(places, kept);
    }
    free(path);
}

/* The whole machine is too much to search, so this looks where a program is likely to write. */
static void copy_foreign_files(struct layout *layout, struct words paths) {
    path_list places = {0};
    add_place(layout, temporary_folder(), &places);
    add_place(layout, "/var/tmp", &places);
    add_place(layout, getenv("HOME"), &places);
    size_t first_searched = places.count;
    add_place(layout, layout->working_folder, &places);
    for (size_t i = 0; i < paths.count; i++) {
        const char *value = strchr(paths.items[i], '=');
        add_place(layout, paths.items[i], &places);
        add_place(layout, value ? value + 1 : NULL, &places);
    }
    for (size_t i = 0; i < places.count; i++) {
        const char *path = places.items[i];
        struct stat status;
        if (lstat(path, &status))
            continue;
        if (is_foreign(&status) &&
            (S_ISDIR(status.st_mode) || is_worth_copying(layout, path, &status)))
            add_copy(layout, (struct span){path, strlen(path)});
        if (S_ISDIR(status.st_mode) && i >= first_searched)
            list_folder(layout, path, &places, MOST_ENTRIES_SEARCHED);
    }
    VECTOR_FREE(&places);
}

bool layout_plan(struct layout *layout, struct words paths) {
    if (!note_mounts(layout))
        return false;
    char *folder = getcwd(NULL, 0);
    if (folder && may(folder, X_OK))
        layout->working_folder = arena_copy(&layout->memory, span_of(folder));
    free(folder);
    if (geteuid())
        copy_foreign_files(layout, paths);
    path_list entries = {0};
    list_folder(layout, "", &entries, SIZE_MAX);
    VECTOR_EACH (entry, &entries)
        cover(layout, *entry);
    cover(layout, "/dev/shm");
    VECTOR_FREE(&entries);
    return true;
}

void layout_free(struct layout *layout) {
    VECTOR_FREE(&layout->layers);
    VECTOR_FREE(&layout->copies);
    pool_free(&layout->mount_parents);
    pool_free(&layout->copied_paths);
    arena_free(&layout->memory);
}
