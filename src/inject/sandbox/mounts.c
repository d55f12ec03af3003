#include "inject/sandbox/mounts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "inject/files.h"

/* Of the machine's memory, what the writes of all jobs to one overlay may take. */
enum { MEMORY_PERCENT = 50 };

static bool make_file(int copies, const struct copy *copy) {
    int to = openat(copies, copy->path + 1, O_WRONLY | O_CREAT | O_CLOEXEC, 0);
    int from = copy->has_content ? open(copy->path, O_RDONLY | O_CLOEXEC) : -1;
    bool is_made = to >= 0 && (from < 0 || file_copy(from, to));
    close(from);
    close(to);
    return is_made;
}

static bool make_copy(int copies, const struct copy *copy) {
    char target[PATH_MAX] = {0};
    if (S_ISDIR(copy->status.st_mode))
        return !mkdirat(copies, copy->path + 1, 0);
    if (S_ISLNK(copy->status.st_mode))
        return readlink(copy->path, target, sizeof target - 1) < 0 ||
               !symlinkat(target, copies, copy->path + 1);
    return make_file(copies, copy);
}

/* Only root has the ids of other owners. Without them, the copy stays ours. */
static void set_attributes(int folder, const char *name, const struct stat *status) {
    bool is_given = !fchownat(folder, name, status->st_uid, status->st_gid, AT_SYMLINK_NOFOLLOW);
    if (!S_ISLNK(status->st_mode))
        fchmodat(folder, name, status->st_mode & (is_given ? ALLPERMS : ACCESSPERMS | S_ISVTX), 0);
    utimensat(folder, name, (struct timespec[]){status->st_atim, status->st_mtim},
              AT_SYMLINK_NOFOLLOW);
}

/* They lie on the old /proc, where the new one will hide them. */
static bool make_copies(struct sandbox *sandbox) {
    if (mount("tmpfs", "/proc", "tmpfs", 0, NULL) ||
        (sandbox->copies = open("/proc", O_PATH | O_CLOEXEC)) < 0)
        return false;
    VECTOR_EACH (copy, &sandbox->layout.copies) {
        if (!make_copy(sandbox->copies, *copy))
            return false;
    }
    VECTOR_EACH (copy, &sandbox->layout.copies)
        set_attributes(sandbox->copies, (*copy)->path + 1, &(*copy)->status);
    return true;
}

/* Any write takes a file in the upper folder, or changes that folder itself. */
static struct layer_state state_of(const struct layer *layer) {
    struct stat status = {0};
    struct statfs system = {0};
    stat(layer->root->path, &status);
    statfs(layer->root->path, &system);
    return (struct layer_state){system.f_ffree, status.st_mode, status.st_uid,
                                status.st_gid,  status.st_mtim, status.st_ctim};
}

/* Folders are named by descriptor, since a path may have the commas and colons of the options. */
static bool mount_on_scratch(const struct sandbox *sandbox, const struct layer *layer) {
    const char *path = layer->root->path;
    int scratch = open(path, O_PATH | O_CLOEXEC);
    int copies = openat(sandbox->copies, path + 1, O_PATH | O_CLOEXEC);
    bool has_original = layer->kind == LAYER_OVERLAY;
    char options[256];
    snprintf(options, sizeof options, "userxattr,upperdir=%s/upper,workdir=%s/work,lowerdir=%s%s%s",
             path_of_fd(scratch).text, path_of_fd(scratch).text, path_of_fd(copies).text,
             has_original ? ":" : "", has_original ? path_of_fd(layer->original).text : "");
    bool has_folders = !mkdirat(scratch, "upper", 0) && !mkdirat(scratch, "work", S_IRWXU);
    set_attributes(scratch, "upper", &layer->root->status);
    bool is_mounted = has_folders && !mount("overlay", path, "overlay", 0, options);
    close(scratch);
    close(copies);
    return is_mounted;
}

/* The overlay lies on a tmpfs that takes its writes, and that on the folder itself. */
static bool mount_overlay(const struct sandbox *sandbox, struct layer *layer) {
    const char *path = layer->root->path;
    char size[32];
    snprintf(size, sizeof size, "size=%" PRIu64 "%%", MAX(MEMORY_PERCENT / sandbox->jobs, 1));
    close(layer->original);
    layer->original = open(path, O_PATH | O_CLOEXEC);
    bool has_scratch = layer->original >= 0 && !mount("tmpfs", path, "tmpfs", 0, size);
    bool is_mounted = has_scratch && mount_on_scratch(sandbox, layer);
    if (is_mounted)
        layer->when_new = state_of(layer);
    else if (has_scratch)
        umount2(path, MNT_DETACH);
    if (layer->kind == LAYER_OVERLAY) {
        close(layer->original);
        layer->original = -1;
    }
    return is_mounted;
}

static bool mount_entry(const struct layer *split, const char *path) {
    char source[sizeof(struct fd_path) + NAME_MAX + 1];
    snprintf(source, sizeof source, "%s%s", path_of_fd(split->original).text, strrchr(path, '/'));
    return split->is_mounted && !mount(source, path, NULL, MS_BIND | MS_REC, NULL);
}

/* Some file systems, such as FAT, take no overlay. Those stay read-only. */
static void mount_layer(const struct sandbox *sandbox, struct layer *layer) {
    layer->is_mounted =
        layer->kind == LAYER_BIND
            ? mount_entry(&sandbox->layout.layers.items[layer->split], layer->root->path)
            : mount_overlay(sandbox, layer);
}

bool mounts_open(struct sandbox *sandbox, tracemill_error *error) {
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV,
                                   .propagation = MS_PRIVATE};
    if (unshare(CLONE_NEWNS))
        return fail_to_confine(error, "make a mount namespace");
    if (mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &read_only, sizeof read_only))
        return fail_to_confine(error, "make its mounts read-only");
    if (!make_copies(sandbox))
        return fail_to_confine(error, "fill a tmpfs");
    if (!mount_proc(sandbox->copies))
        return fail_to_confine(error, "mount a /proc");
    if (!mount_dev(sandbox->program->remote))
        return fail_to_confine(error, "mount a /dev");
    bool has_overlay = false;
    VECTOR_EACH (layer, &sandbox->layout.layers) {
        mount_layer(sandbox, layer);
        has_overlay |= layer->is_mounted;
    }
    return has_overlay || fail_to_confine(error, "mount an overlay");
}

static bool is_inside(const struct layer *layer, const struct layer *outer) {
    struct span path = span_of(layer->root->path);
    return span_take(&path, outer->root->path) && span_starts(path, "/");
}

static bool was_written(const struct layer *layer) {
    if (!layer->is_mounted || layer->kind == LAYER_BIND)
        return false;
    struct layer_state now = state_of(layer);
    return memcmp(&now, &layer->when_new, sizeof now) != 0;
}

bool mounts_refresh(struct sandbox *sandbox, tracemill_error *error) {
    const struct layer *replaced = NULL;
    VECTOR_EACH (layer, &sandbox->layout.layers) {
        const char *path = layer->root->path;
        if (replaced && is_inside(layer, replaced)) {
            mount_layer(sandbox, layer);
        } else if (was_written(layer)) {
            bool is_overlay_gone = !umount2(path, MNT_DETACH);
            if (!is_overlay_gone || umount2(path, MNT_DETACH) || !mount_overlay(sandbox, layer))
                return fail_system(error, path, "replace its overlay");
            replaced = layer;
        }
    }
    return true;
}
