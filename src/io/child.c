#include "io/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/vector.h"

enum { FILE_FD = 3, LAST_WORDS_BYTES = 400 };

struct child {
    pid_t pid; /* 0 once it has been waited for */
    int said_fd;
};

static int await_child(struct child *child) {
    int status = 0;
    if (child->pid)
        TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    child->pid = 0;
    return status;
}

static void close_child(struct input *input) {
    struct child *child = input->state;
    if (child->pid)
        kill(child->pid, SIGKILL);
    await_child(child);
    close(input->fd);
    close(child->said_fd);
    free(child);
}

/* Returns an errno. */
static int spawn(struct child *child, const char *const *command, int file, int output) {
    VECTOR(char *) environment = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (!span_starts(span_of(*variable), "DEBUGINFOD_URLS="))
            VECTOR_PUSH(&environment, *variable);
    VECTOR_PUSH(&environment, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, child->said_fd, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, file, FILE_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int failure = memory_has_failed() ? ENOMEM
                                      : posix_spawnp(&child->pid, command[0], &actions, NULL,
                                                     (char *const *)command, environment.items);
    posix_spawn_file_actions_destroy(&actions);
    VECTOR_FREE(&environment);
    child->pid = failure ? 0 : child->pid;
    return failure;
}

struct input *child_open(const char *name, const char *const *command, int file) {
    static const struct input_source source = {input_pull_fd, close_child};
    struct child *child = memory_new(1, sizeof *child);
    struct input *input = child ? input_new(name, &source, child, NULL) : NULL;
    if (!input) {
        free(child);
        errno = ENOMEM;
        return NULL;
    }
    int ends[2] = {-1, -1};
    child->said_fd = memfd_create("said", MFD_CLOEXEC);
    int failure =
        child->said_fd < 0 || pipe2(ends, O_CLOEXEC) ? errno : spawn(child, command, file, ends[1]);
    input->fd = ends[0];
    close(ends[1]);
    if (!failure)
        return input;
    input_close(input);
    errno = failure;
    return NULL;
}

bool child_succeeded(struct input *input, struct buffer *said) {
    struct child *child = input->state;
    if (!await_child(child))
        return true;
    char text[LAST_WORDS_BYTES];
    off_t size = lseek(child->said_fd, 0, SEEK_END);
    ssize_t read = pread(child->said_fd, text, sizeof text, MAX(size - LAST_WORDS_BYTES, 0));
    for (ssize_t i = 0; i < read; i++)
        buffer_add_byte(said, text[i] == '\n' ? ' ' : (uint8_t)text[i]);
    return false;
}
