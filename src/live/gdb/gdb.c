#include "live/gdb/gdb.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/units.h"
#include "live/process.h"
#include "live/signals.h"

enum { RECEIVE_BYTES = 64 * KIB };

#define QUIT_GRACE_NS (3 * NS_PER_SECOND)

/* In a session of its own, so that Ctrl-C at the terminal does not reach it. */
static int spawn(struct gdb *gdb, const char *program, int fd) {
    const char *const arguments[] = {program, "--nx", "--quiet", "--interpreter=mi2", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        posix_spawn_file_actions_adddup2(&actions, fd, standard);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, signals_unignored_at_start());
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure =
        posix_spawnp(&gdb->pid, program, &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool gdb_start(struct gdb *gdb, const char *program, tracemill_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail_system(error, program, "start");
    int failure = spawn(gdb, program, ends[1]);
    close(ends[1]);
    if (!failure) {
        gdb->fd = ends[0];
        return true;
    }
    close(ends[0]);
    gdb->pid = 0;
    return fail(
        error, TRACEMILL_IO,
        "cannot run %s: %s; install GDB (sudo apt install gdb), or name it with --gdb PROGRAM",
        program, strerror(failure));
}

void gdb_send(struct gdb *gdb, const char *format, ...) {
    char command[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    buffer_printf(&gdb->unsent, "%" PRIu64 "%s\n", ++gdb->sent, command);
}

void gdb_send_quoted(struct gdb *gdb, const char *command, const char *argument) {
    buffer_printf(&gdb->unsent, "%" PRIu64 "%s ", ++gdb->sent, command);
    mi_add_quoted(&gdb->unsent, span_of(argument));
    buffer_add_byte(&gdb->unsent, '\n');
}

void gdb_send_aside(struct gdb *gdb, const char *command) {
    buffer_add_text(&gdb->unsent, "-interpreter-exec console ");
    mi_add_quoted(&gdb->unsent, span_of(command));
    buffer_add_byte(&gdb->unsent, '\n');
}

bool is_plain(struct span text, const char *punctuation) {
    for (size_t i = 0; i < text.size; i++)
        if (!isalnum((uint8_t)text.data[i]) && !strchr(punctuation, text.data[i]))
            return false;
    return text.size;
}

static void drop_front(struct buffer *buffer, size_t size) {
    buffer->size -= size;
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size);
}

/* Never blocks: GDB may itself be blocked, writing answers that we have not read. */
static void send_some(struct gdb *gdb) {
    ssize_t sent = gdb->unsent.size ? send(gdb->fd, gdb->unsent.data, gdb->unsent.size,
                                           MSG_NOSIGNAL | MSG_DONTWAIT)
                                    : 0;
    drop_front(&gdb->unsent, (size_t)MAX(sent, 0));
}

static bool receive_some(struct gdb *gdb) {
    drop_front(&gdb->received, gdb->consumed);
    gdb->consumed = 0;
    if (gdb->received.size > MAX_LINE_BYTES || !buffer_reserve(&gdb->received, RECEIVE_BYTES))
        return false;
    ssize_t size =
        TEMP_FAILURE_RETRY(read(gdb->fd, gdb->received.data + gdb->received.size, RECEIVE_BYTES));
    gdb->received.size += (size_t)MAX(size, 0);
    return size > 0;
}

enum gdb_event gdb_wait(struct gdb *gdb, uint64_t deadline_ns, int wake_fd) {
    send_some(gdb);
    while (!span_split(span_after(buffer_span(&gdb->received), gdb->consumed), "\n", &gdb->line,
                       NULL)) {
        uint64_t left = clock_left(deadline_ns);
        struct timespec timeout = {(time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND)};
        struct pollfd fds[] = {{gdb->fd, (short)(POLLIN | (gdb->unsent.size ? POLLOUT : 0)), 0},
                               {wake_fd, POLLIN, 0}};
        if (!ppoll(fds, COUNT_OF(fds), &timeout, NULL))
            return GDB_TIMEOUT;
        if (fds[1].revents)
            return GDB_WOKEN;
        send_some(gdb);
        if (fds[0].revents & ~POLLOUT && !receive_some(gdb))
            return GDB_GONE;
    }
    gdb->consumed += gdb->line.size + 1;
    return mi_parse(&gdb->record, gdb->line) == MI_PARSED ? GDB_RECORD : GDB_OTHER_LINE;
}

void gdb_note_server(struct gdb *gdb) {
    pid_list children = {0};
    process_list_children(gdb->pid, &children);
    if (children.count == 1 && getpgid(children.items[0]) == children.items[0])
        gdb->server_group = children.items[0];
    VECTOR_FREE(&children);
}

void gdb_close(struct gdb *gdb) {
    if (gdb->pid) {
        shutdown(gdb->fd, SHUT_WR);
        uint64_t deadline = clock_now() + QUIT_GRACE_NS;
        while (clock_now() < deadline && gdb_wait(gdb, deadline, -1) <= GDB_OTHER_LINE)
            continue;
        close(gdb->fd);
        int status = 0;
        if (!process_wait(gdb->pid, deadline, &status)) {
            kill(gdb->pid, SIGKILL);
            process_wait(gdb->pid, UINT64_MAX, &status);
        }
    }
    if (gdb->server_group)
        killpg(gdb->server_group, SIGTERM);
    VECTOR_EACH (fd, &gdb->lent_files)
        close(*fd);
    VECTOR_FREE(&gdb->lent_files);
    buffer_free(&gdb->unsent);
    buffer_free(&gdb->received);
    mi_free(&gdb->record);
    *gdb = (struct gdb){0};
}
