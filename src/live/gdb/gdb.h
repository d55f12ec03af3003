/* A GDB process, and the MI conversation with it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "readers/gdb/mi.h"

struct gdb {
    pid_t pid;
    pid_t server_group; /* of the command in `target remote | COMMAND`, or 0 */
    int fd;
    uint64_t sent; /* the token of the last command */
    struct buffer unsent, received;
    size_t consumed;
    VECTOR(int) lent_files; /* descriptors of ours that it reads through /proc, closed with it */
    struct mi_record record;
    struct span line; /* that `record` was parsed from */
};

bool gdb_start(struct gdb *gdb, const char *program, tracemill_error *error);

/* Queues a command. Those queued together go out in one write, when an answer is next awaited. */
void gdb_send(struct gdb *gdb, const char *format, ...) PRINTF_LIKE(2);

/* The same for a command with a last argument that may hold any text. */
void gdb_send_quoted(struct gdb *gdb, const char *command, const char *argument);

/* Queues a console command with no token, whose answer nobody waits for. */
void gdb_send_aside(struct gdb *gdb, const char *command);

/* Whether text has only letters, digits and that punctuation, and so is safe in a command. */
bool is_plain(struct span text, const char *punctuation);

enum gdb_event { GDB_RECORD, GDB_OTHER_LINE, GDB_TIMEOUT, GDB_WOKEN, GDB_GONE };

/* Waits for a line, until the deadline on clock_now(), or until `wake_fd` can be read. */
enum gdb_event gdb_wait(struct gdb *gdb, uint64_t deadline_ns, int wake_fd);

/* After `target remote | COMMAND`. GDB would end only its shell, and leave an emulator running. */
void gdb_note_server(struct gdb *gdb);

/* Hangs up, which makes GDB detach and quit. One that does not is killed. */
void gdb_close(struct gdb *gdb);
