#include "inject/sandbox/descriptors.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inject/files.h"
#include "live/launch.h"

static char *path_of(int fd, const struct stat *status) {
    struct stat named;
    char *path = realpath(path_of_fd(fd).text, NULL);
    if (path && !stat(path, &named) && named.st_dev == status->st_dev &&
        named.st_ino == status->st_ino)
        return path;
    free(path);
    return NULL;
}

bool descriptors_list(descriptor_list *list, int first, tracemill_error *error) {
    fd_list inherited = {0};
    launch_list_inherited(&inherited);
    VECTOR_EACH (fd, &inherited) {
        struct stat status;
        if (*fd < first || *fd == STDOUT_FILENO || *fd == STDERR_FILENO || fstat(*fd, &status))
            continue;
        if (S_ISBLK(status.st_mode))
            error_set(error, TRACEMILL_IO,
                      "cannot confine the program, since its descriptor %d is a disk; close that, "
                      "or give --unconfined",
                      *fd);
        else if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
            VECTOR_PUSH(list, (struct descriptor){*fd, fcntl(*fd, F_DUPFD_CLOEXEC, 0),
                                                  fcntl(*fd, F_GETFL), lseek(*fd, 0, SEEK_CUR),
                                                  path_of(*fd, &status)});
    }
    VECTOR_FREE(&inherited);
    return !error->status;
}

/* What we may not read, the program may not either, so then the copy stays empty. */
static int open_copy(const struct descriptor *descriptor) {
    int copy = memfd_create("copy", MFD_CLOEXEC);
    int readable = open(path_of_fd(descriptor->original).text, O_RDONLY | O_CLOEXEC);
    file_copy(readable >= 0 ? readable : descriptor->original, copy);
    int fd = open(path_of_fd(copy).text, (descriptor->flags & (O_ACCMODE | O_APPEND)) | O_CLOEXEC);
    close(readable);
    close(copy);
    return fd;
}

bool descriptors_reopen(const descriptor_list *list, tracemill_error *error) {
    VECTOR_EACH (descriptor, list) {
        int flags = descriptor->flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_PATH);
        int fd = descriptor->path ? open(descriptor->path, flags | O_CLOEXEC) : -1;
        fd = fd >= 0 ? fd : open_copy(descriptor);
        if (fd < 0 || dup2(fd, descriptor->number) < 0)
            return fail_system(error, "an inherited file", "open");
        lseek(fd, descriptor->offset, SEEK_SET);
        close(fd);
    }
    return true;
}

void descriptors_free(descriptor_list *list) {
    VECTOR_EACH (descriptor, list) {
        close(descriptor->original);
        free(descriptor->path);
    }
    VECTOR_FREE(list);
}
