#include "inject/sandbox/user_namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/lines.h"
#include "io/output.h"
#include "live/process.h"

static bool write_setting(pid_t pid, const char *name, struct span text) {
    int fd = open(thread_path(pid, name).text, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_written = write_fully(fd, text);
    close(fd);
    return is_written;
}

/* Each line of our own map is "INSIDE OUTSIDE COUNT". */
static void add_identity_map(struct buffer *map, const char *name) {
    tracemill_error ignored;
    struct lines lines = {.input = input_open(thread_path(getpid(), name).text, &ignored)};
    for (struct span line; lines.input && lines_next(&lines, &line);) {
        struct span first = span_take_word(&line);
        span_take_word(&line);
        buffer_printf(map, "%.*s %.*s %.*s\n", SPAN_FORMAT(first), SPAN_FORMAT(first),
                      SPAN_FORMAT(line));
    }
    input_close(lines.input);
    lines_free(&lines);
}

static bool map_ids(pid_t pid, const char *name, unsigned own) {
    struct buffer map = {0};
    add_identity_map(&map, name);
    bool is_mapped = write_setting(pid, name, buffer_span(&map));
    map.size = 0;
    buffer_printf(&map, "%u %u 1\n", own, own);
    if (!is_mapped && !strcmp(name, "gid_map")) /* which the kernel asks for first */
        write_setting(pid, "setgroups", span_of("deny"));
    is_mapped = is_mapped || write_setting(pid, name, buffer_span(&map));
    buffer_free(&map);
    return is_mapped;
}

static _Noreturn void hold_namespace(int fd) {
    int failure = unshare(CLONE_NEWUSER) ? errno : 0;
    send(fd, &failure, sizeof failure, MSG_NOSIGNAL);
    recv(fd, &failure, sizeof failure, 0);
    _exit(0);
}

/* Only a process that stays outside may map more than its own ids, so a child makes it. */
int user_namespace_new(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -1;
    pid_t child = fork();
    if (!child) {
        close(ends[0]);
        hold_namespace(ends[1]);
    }
    int failure = errno;
    int users = -1;
    close(ends[1]);
    if (child > 0 && recv(ends[0], &failure, sizeof failure, 0) == sizeof failure && !failure) {
        if (map_ids(child, "gid_map", getegid()) && map_ids(child, "uid_map", geteuid()))
            users = open(thread_path(child, "ns/user").text, O_RDONLY | O_CLOEXEC);
        failure = errno;
    }
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    errno = failure;
    return users;
}
