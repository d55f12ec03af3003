#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/limits.h"

enum { DRAIN_BYTES = 64 * KIB, SEND_BYTES = 2 * MIB, MOST_LINKS = 40 };

bool write_fully(int fd, struct span bytes) {
    while (bytes.size) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.size));
        if (written < 0)
            return false;
        bytes = span_after(bytes, (size_t)written);
    }
    return true;
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A link in /proc stands for a file that is open. Its text is not a name to write to. */
static bool is_in_proc(const char *folder) {
    struct statfs system;
    return !statfs(folder, &system) && system.f_type == PROC_SUPER_MAGIC;
}

/*
 * Follows links as open() would, to a file that need not exist, and leaves its name in `path` and
 * its folder in `folder`. False if it stopped at a link in /proc.
 */
static bool follow_links(struct buffer *path, struct buffer *folder) {
    char target[PATH_MAX];
    for (int step = 0; step <= MOST_LINKS; step++) {
        int length = folder_length(buffer_text(path));
        folder->size = 0;
        buffer_printf(folder, "%.*s.", length, buffer_text(path));
        ssize_t size = readlink(buffer_text(path), target, sizeof target);
        if (size <= 0)
            break;
        if (is_in_proc(buffer_text(folder)))
            return false;
        path->size = target[0] == '/' ? 0 : (size_t)length;
        buffer_add(path, target, (size_t)size);
    }
    return true;
}

/* One of our own is shared, with its position, as it would be for "-". */
static int reopen(const char *link, const char *folder) {
    static const char *const own_folders[] = {"/proc/self/fd", "/proc/thread-self/fd"};
    struct stat given;
    struct stat own;
    uint64_t fd = 0;
    for (size_t i = 0; i < COUNT_OF(own_folders); i++)
        if (!stat(folder, &given) && !stat(own_folders[i], &own) && same_file(&given, &own) &&
            span_to_decimal(span_of(link + folder_length(link)), &fd))
            return fcntl((int)fd, F_DUPFD_CLOEXEC, 0);
    return open(link, O_WRONLY | O_APPEND | O_CLOEXEC);
}

/* mkstemp would ignore the umask, which a library has no safe way to read. */
static bool create_temporary(struct output *output, mode_t mode) {
    struct buffer path = {0};
    sigset_t all;
    sigset_t before;
    sigfillset(&all); /* so that no handler runs while the file is there and its name is unknown */
    pthread_sigmask(SIG_BLOCK, &all, &before);
    errno = EEXIST;
    for (unsigned attempt = 0; output->fd < 0 && errno == EEXIST && !memory_has_failed();
         attempt++) {
        path.size = 0;
        buffer_printf(&path, "%.*s.tracemill-%d-%u", folder_length(output->final_path),
                      output->final_path, getpid(), attempt);
        output->fd = open(buffer_text(&path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    }
    if (output->fd >= 0)
        output->temporary_path = path.data;
    else
        buffer_free(&path);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return output->fd >= 0;
}

static void copy_access_list(const struct output *output, bool is_wanted) {
    static const char name[] = "system.posix_acl_access";
    char *list = is_wanted ? memory_new(1, XATTR_SIZE_MAX) : NULL;
    ssize_t size = list ? getxattr(output->final_path, name, list, XATTR_SIZE_MAX) : 0;
    if (size > 0)
        fsetxattr(output->fd, name, list, (size_t)size, 0);
    else
        fremovexattr(output->fd, name); /* the folder's default */
    free(list);
}

/* Best effort: only root can give a file away, and some file systems keep none of this. */
static void inherit_rights(struct output *output, const struct stat *old) {
    bool keeps_group = !fchown(output->fd, (uid_t)-1, old->st_gid);
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (!keeps_group) /* another group gets no more than anyone had */
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    copy_access_list(output, keeps_group);
    fchmod(output->fd, mode);
    bool keeps_owner = !fchown(output->fd, old->st_uid, (gid_t)-1);
    output->changes_hands = !keeps_owner || !keeps_group;
}

/* `old` is the file that it will replace, or NULL. */
static bool open_beside(struct output *output, const char *path, const struct stat *old,
                        tracemill_error *error) {
    if (old && access(path, W_OK))
        return fail_system(error, output->name, "write");
    output->final_path = memory_copy_text(path);
    if (!output->final_path || !create_temporary(output, old ? S_IRUSR | S_IWUSR : DEFFILEMODE))
        return fail_system(error, output->name, "create");
    if (old)
        inherit_rights(output, old);
    return true;
}

static bool adopt(struct output *output, int fd, tracemill_error *error) {
    output->fd = fd;
    return fd >= 0 || fail_system(error, output->name, "write");
}

bool output_open(struct output *output, const char *path, tracemill_error *error) {
    bool standard = !strcmp(path, "-");
    *output = (struct output){.name = standard ? "standard output" : path, .fd = -1};
    if (standard)
        return adopt(output, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), error);
    struct stat old;
    bool exists = !stat(path, &old);
    if (!exists && errno != ENOENT) /* such as a link that the kernel refuses to follow */
        return fail_system(error, path, "create");
    struct buffer target = {0};
    struct buffer folder = {0};
    buffer_add_text(&target, path);
    bool has_name = follow_links(&target, &folder);
    bool opened = memory_check(error);
    if (opened && !has_name)
        opened = adopt(output, reopen(buffer_text(&target), buffer_text(&folder)), error);
    else if (opened && exists && !S_ISREG(old.st_mode))
        opened = adopt(output, open(path, O_WRONLY | O_CLOEXEC), error);
    else if (opened)
        opened = open_beside(output, buffer_text(&target), exists ? &old : NULL, error);
    output->replaces = exists && output->temporary_path;
    buffer_free(&target);
    buffer_free(&folder);
    return opened;
}

void output_compress(struct output *output, enum compression compression) {
    output->compressor = compression ? compressor_open(compression) : NULL;
}

bool output_check(const struct output *output, tracemill_error *error) {
    if (!output->failure_errno)
        return memory_check(error);
    errno = output->failure_errno;
    return fail_system(error, output->name, "write");
}

static bool write_pending(struct output *output, bool is_last, tracemill_error *error) {
    struct span bytes = buffer_span(&output->pending);
    output->pending.size = 0;
    if (output->compressor)
        bytes = compressor_take(output->compressor, bytes, is_last);
    if (!output_check(output, error))
        return false;
    if (!write_fully(output->fd, bytes)) {
        output->failure_errno = errno;
        return output_check(output, error);
    }
    if (output->replaces && (output->unsent += bytes.size) >= SEND_BYTES) {
        sync_file_range(output->fd, 0, 0,
                        SYNC_FILE_RANGE_WRITE); /* so that the last sync is brief */
        output->unsent = 0;
    }
    return true;
}

bool output_flush(struct output *output, tracemill_error *error) {
    return write_pending(output, false, error);
}

bool output_drain(struct output *output, tracemill_error *error) {
    return (output->pending.size < DRAIN_BYTES && !output->failure_errno && !memory_has_failed()) ||
           output_flush(output, error);
}

/*
 * Or a power cut could lose the old file and the new. With no old one it is not worth the wait,
 * which on a journalled disk is also for other programs' writes. EINVAL is a disk with no sync.
 */
static bool sync_if_replacing(struct output *output, tracemill_error *error) {
    return !output->temporary_path || access(output->final_path, F_OK) || !fsync(output->fd) ||
           errno == EINVAL || fail_system(error, output->name, "write");
}

/* A signal handler may read the name, so it is dropped before it is freed. */
static void forget_temporary(struct output *output) {
    char *path = output->temporary_path;
    output->temporary_path = NULL;
    free(path);
}

static bool give_name(struct output *output, tracemill_error *error) {
    if (output->temporary_path && rename(output->temporary_path, output->final_path))
        return fail_system(error, output->name, "create");
    forget_temporary(output);
    return true;
}

bool output_publish(struct output *output, tracemill_error *error) {
    return output_check(output, error) && sync_if_replacing(output, error) &&
           give_name(output, error);
}

bool output_commit(struct output *output, tracemill_error *error) {
    if (!write_pending(output, true, error) || !sync_if_replacing(output, error))
        return false;
    int fd = output->fd;
    output->fd = -1;
    return close(fd) ? fail_system(error, output->name, "write") : give_name(output, error);
}

void output_withdraw(struct output *output) {
    if (output->final_path && !output->temporary_path)
        unlink(output->final_path);
}

void output_close(struct output *output) {
    if (output->name && output->fd >= 0)
        close(output->fd);
    if (output->temporary_path)
        unlink(output->temporary_path);
    forget_temporary(output);
    free(output->final_path);
    compressor_close(output->compressor);
    buffer_free(&output->pending);
    *output = (struct output){0};
}

static bool stat_file(const char *path, int standard_fd, struct stat *status) {
    return !(strcmp(path, "-") ? stat(path, status) : fstat(standard_fd, status)) &&
           S_ISREG(status->st_mode);
}

bool output_is_input(const char *output_path, const char *input_path) {
    struct stat output;
    struct stat input;
    return stat_file(output_path, STDOUT_FILENO, &output) &&
           stat_file(input_path, STDIN_FILENO, &input) && same_file(&output, &input);
}
