#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"

enum { DRAIN_BYTES = 64 * KIB, NAME_ATTEMPTS = 100 };

bool write_fully(int fd, struct span bytes) {
    while (bytes.size) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.size));
        if (written < 0)
            return false;
        bytes = span_after(bytes, (size_t)written);
    }
    return true;
}

/* mkstemp would ignore the umask, which a library has no safe way to read. */
static bool create_temporary(struct output *output) {
    const char *slash = strrchr(output->final_path, '/');
    int folder_length = slash ? (int)(slash + 1 - output->final_path) : 0;
    struct buffer path = {0};
    errno = EEXIST;
    for (int attempt = 0; output->fd < 0 && errno == EEXIST && attempt < NAME_ATTEMPTS; attempt++) {
        path.size = 0;
        buffer_printf(&path, "%.*s.tracemill-%d-%d", folder_length, output->final_path, getpid(),
                      attempt);
        output->fd = open(buffer_text(&path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    if (output->fd >= 0)
        output->temporary_path = path.data;
    else
        buffer_free(&path);
    return output->fd >= 0;
}

bool output_open(struct output *output, const char *path, tracemill_error *error) {
    bool standard = !strcmp(path, "-");
    *output = (struct output){.name = standard ? "standard output" : path, .fd = -1};
    struct stat existing;
    bool exists = !standard && !stat(path, &existing);
    if (standard || (exists && !S_ISREG(existing.st_mode))) {
        output->fd =
            standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CLOEXEC);
        return output->fd >= 0 || fail_system(error, output->name, "write");
    }
    if (exists && access(path, W_OK))
        return fail_system(error, path, "write");
    output->final_path = exists ? realpath(path, NULL) : memory_copy_text(path);
    if (!output->final_path || !create_temporary(output))
        return fail_system(error, path, "create");
    if (exists) /* best effort: some file systems have no modes */
        fchmod(output->fd, existing.st_mode & 0777);
    return true;
}

bool output_flush(struct output *output, tracemill_error *error) {
    if (!memory_check(error))
        return false;
    struct span bytes = buffer_span(&output->pending);
    output->pending.size = 0;
    return write_fully(output->fd, bytes) || fail_system(error, output->name, "write");
}

bool output_drain(struct output *output, tracemill_error *error) {
    return output->pending.size < DRAIN_BYTES || output_flush(output, error);
}

bool output_publish(struct output *output, tracemill_error *error) {
    char *temporary = output->temporary_path;
    if (temporary && rename(temporary, output->final_path))
        return fail_system(error, output->name, "create");
    output->temporary_path = NULL;
    free(temporary);
    return true;
}

bool output_commit(struct output *output, tracemill_error *error) {
    if (!output_flush(output, error))
        return false;
    /* No sync: on a journalled disk that waits for other programs' writes, for longer than ours. */
    int fd = output->fd;
    output->fd = -1;
    if (close(fd))
        return fail_system(error, output->name, "write");
    return output_publish(output, error);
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
    char *temporary = output->temporary_path;
    output->temporary_path = NULL;
    free(temporary);
    free(output->final_path);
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
           stat_file(input_path, STDIN_FILENO, &input) && output.st_dev == input.st_dev &&
           output.st_ino == input.st_ino;
}
