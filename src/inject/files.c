#include "inject/files.h"

#include <stdio.h>
#include <sys/sendfile.h>

#include "io/spool.h"

struct fd_path path_of_fd(int fd) {
    struct fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

int nameless_file(tracemill_error *error) {
    int fd = temporary_file();
    if (fd < 0)
        fail_system(error, "$TMPDIR", "create a temporary file");
    return fd;
}

bool file_copy(int from, int to) {
    ssize_t copied = 0;
    for (off_t offset = 0; (copied = sendfile(to, from, &offset, INT32_MAX)) > 0;)
        continue;
    return !copied;
}
