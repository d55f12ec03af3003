#include "record/process.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/units.h"
#include "base/vector.h"
#include "io/lines.h"

enum { EXIT_CANNOT_RUN = 127, PATH_BYTES = 96 };

static _Noreturn void run_child(int fd, const char *const *command, pid_t debugger,
                                bool fixed_addresses, const sigset_t *mask) {
    prctl(PR_SET_PTRACER, debugger); /* GDB is our sibling, which Yama would not let attach */
    if (fixed_addresses)
        personality((unsigned long)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
    char go = 0;
    if (write(fd, &go, 1) == 1 && TEMP_FAILURE_RETRY(read(fd, &go, 1)) == 1) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(command[0], (char *const *)command);
        int failure = errno;
        send(fd, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(EXIT_CANNOT_RUN);
}

bool launch_fork(struct launch *launch, const char *const *command, pid_t debugger,
                 bool fixed_addresses, const sigset_t *mask, tracemill_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail_system(error, command[0], "start");
    pid_t pid = fork();
    if (!pid) {
        close(ends[0]);
        run_child(ends[1], command, debugger, fixed_addresses, mask);
    }
    close(ends[1]);
    *launch = (struct launch){MAX(pid, 0), ends[0]};
    char ready = 0;
    return (pid > 0 && read(launch->fd, &ready, 1) == 1) || fail_system(error, command[0], "start");
}

void launch_release(struct launch *launch) {
    send(launch->fd, "", 1, MSG_NOSIGNAL);
}

int launch_failure(struct launch *launch) {
    int failure = 0;
    return recv(launch->fd, &failure, sizeof failure, MSG_DONTWAIT) == sizeof failure ? failure : 0;
}

static _Noreturn void guard(int fd, pid_t pid) {
    enum { CHECKS = 500 };
    dup2(fd, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char dismissal = 0;
    if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &dismissal, 1)) == 1)
        _exit(0);
    struct buffer tracer = {0};
    for (int i = 0; i < CHECKS && process_status(pid, "TracerPid", &tracer) &&
                    !span_is(buffer_span(&tracer), "0");
         i++)
        nanosleep(&(struct timespec){0, 10 * NS_PER_MS}, NULL);
    kill(pid, SIGCONT);
    _exit(0);
}

int guardian_start(pid_t pid) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -1;
    pid_t child = fork();
    if (!child) { /* out of our session and our family, so that what kills us spares it */
        setsid();
        if (!fork())
            guard(ends[1], pid);
        _exit(0);
    }
    close(ends[1]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return ends[0];
}

void guardian_dismiss(int guardian) {
    if (guardian < 0)
        return;
    send(guardian, "", 1, MSG_NOSIGNAL);
    close(guardian);
}

bool process_wait(pid_t pid, uint64_t deadline_ns, int *status) {
    while (!waitpid(pid, status, WNOHANG)) {
        if (clock_now() >= deadline_ns)
            return false;
        nanosleep(&(struct timespec){0, 2 * NS_PER_MS}, NULL);
    }
    return true;
}

static bool read_small_file(const char *path, struct buffer *text) {
    enum { LARGEST = 8 * KIB };
    text->size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = buffer_reserve(text, LARGEST) ? read(fd, text->data, LARGEST) : 0;
    close(fd);
    text->size = (size_t)MAX(size, 0);
    return text->size;
}

bool process_status(pid_t pid, const char *key, struct buffer *value) {
    char path[PATH_BYTES];
    char label[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    snprintf(label, sizeof label, "\n%s:\t", key);
    struct span rest;
    if (!read_small_file(path, value) || !span_split(buffer_span(value), label, NULL, &rest) ||
        !span_split(rest, "\n", &rest, NULL))
        return false;
    memmove(value->data, rest.data, rest.size);
    value->size = rest.size;
    return true;
}

bool process_was_killed(pid_t pid) {
    struct buffer pending = {0};
    uint64_t signals = 0;
    if (process_status(pid, "ShdPnd", &pending))
        span_to_hex(buffer_span(&pending), &signals);
    buffer_free(&pending);
    return signals >> (SIGKILL - 1) & 1;
}

bool process_thread_name(uint64_t pid, uint64_t tid, struct buffer *name) {
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/task/%" PRIu64 "/comm", pid, tid);
    bool found = read_small_file(path, name);
    name->size -= found; /* the line break */
    return found;
}

/* Adds "socket:[INODE]" for each established TCP connection at a local port. */
static void find_sockets(const char *table, uint64_t port, struct buffer *sockets) {
    enum { LOCAL_ADDRESS = 1, STATE = 3, INODE = 9 };
    tracemill_error ignored;
    struct lines lines = {.input = input_open(table, &ignored)};
    for (struct span line; lines.input && lines_next(&lines, &line);) {
        struct span columns[INODE + 1];
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            columns[i] = span_take_word(&line);
        uint64_t local_port = 0;
        if (span_split(columns[LOCAL_ADDRESS], ":", NULL, &line) &&
            span_to_hex(line, &local_port) && local_port == port && span_is(columns[STATE], "01"))
            buffer_printf(sockets, "socket:[%.*s]", SPAN_FORMAT(columns[INODE]));
    }
    input_close(lines.input);
    lines_free(&lines);
}

static bool holds_socket(uint64_t pid, struct span sockets) {
    char text[PATH_BYTES];
    snprintf(text, sizeof text, "/proc/%" PRIu64 "/fd/*", pid);
    glob_t links = {0};
    bool holds = false;
    glob(text, GLOB_NOSORT, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++) {
        ssize_t size = readlink(links.gl_pathv[i], text, sizeof text - 1);
        text[MAX(size, 0)] = '\0';
        holds |= span_starts(span_of(text), "socket:[") && span_contains(sockets, text);
    }
    globfree(&links);
    return holds;
}

pid_t process_find_qemu_user(const char *target) {
    static const char *const this_machine[] = {"", "localhost", "127.0.0.1", "[::1]", NULL};
    struct span host = span_of(target);
    struct span number;
    uint64_t port = 0;
    span_take(&host, "tcp:");
    if (!span_split_last(host, ":", &host, &number) || !span_to_decimal(number, &port) ||
        !span_is_any(host, this_machine))
        return 0;
    struct buffer sockets = {0};
    struct buffer name = {0};
    find_sockets("/proc/net/tcp", port, &sockets);
    find_sockets("/proc/net/tcp6", port, &sockets);
    glob_t processes = {0};
    glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
    pid_t found = 0;
    for (size_t i = 0; i < processes.gl_pathc && !found; i++) {
        uint64_t pid = 0;
        if (span_to_decimal(span_base_name(span_of(processes.gl_pathv[i])), &pid) &&
            process_thread_name(pid, pid, &name) && span_starts(buffer_span(&name), "qemu-") &&
            !span_starts(buffer_span(&name), "qemu-system") &&
            !span_starts(buffer_span(&name), "qemu-kvm") &&
            holds_socket(pid, buffer_span(&sockets)))
            found = (pid_t)pid;
    }
    globfree(&processes);
    buffer_free(&sockets);
    buffer_free(&name);
    return found;
}
