#include "live/gdb/qemu_user.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "io/lines.h"
#include "live/gdb/target.h"
#include "live/process.h"

enum { PATH_BYTES = 96 };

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

pid_t qemu_user_find(const char *target) {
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
            process_thread_name((pid_t)pid, &name) && span_starts(buffer_span(&name), "qemu-") &&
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

/* Only the emulator of a whole system has physical memory to offer. */
bool qemu_user_serves(struct target *target) {
    struct span answer = target_console(target, 0, "maintenance packet qqemu.Supported");
    return span_contains(answer, "sstepbits") && !span_contains(answer, "PhyMemMode");
}
