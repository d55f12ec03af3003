/* The processes and threads of this machine, as /proc shows them. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

typedef VECTOR(pid_t) pid_list;

struct proc_path {
    char text[96];
};

/* Of one of a thread's files, such as "stat". It lives until the end of the calling expression. */
struct proc_path thread_path(pid_t tid, const char *name);

/* All of a file in /proc, and of one of a thread's. False if it is empty or cannot be read. */
bool proc_read(const char *path, struct buffer *text);
bool thread_read(pid_t tid, const char *name, struct buffer *text);

/* A number in a file of "Key: value" lines, or UINT64_MAX. A mask of signals has the base 16. */
uint64_t thread_number(pid_t tid, const char *name, const char *key, int base);

/* Whether a mask in a thread's status, such as "SigCgt", has the signal. */
bool thread_has_signal(pid_t tid, const char *mask, int signal);

/* Its letter, as ps shows it, or 0 if there is no such thread. */
char thread_state(pid_t tid);

/* Numbers in its stat file, by the place that proc(5) gives them. */
enum stat_field {
    STAT_CHILDREN_USER_TICKS = 16,
    STAT_CHILDREN_SYSTEM_TICKS = 17,
    STAT_START_TICKS = 22,
    STAT_STACK_START = 28,
    STAT_PROCESSOR = 39,
    STAT_EXIT_STATUS = 52,
};

/* UINT64_MAX if there is no such thread. */
uint64_t thread_stat(pid_t tid, enum stat_field field);

/* Its id as it knows it, which in a container is another. 0 if it has ended. */
pid_t thread_own_id(pid_t tid);

bool process_thread_name(pid_t tid, struct buffer *name);

/* These add to the list. */
void process_list_threads(pid_t pid, pid_list *threads);
void thread_list_children(pid_t tid, pid_list *children);
void process_list_children(pid_t pid, pid_list *children);

/* Also true of a zombie, unless some of its threads go on. */
bool process_has_ended(pid_t pid);

/* How a process ended that is not our child, as wait() gives it. False if that is not known. */
bool process_exit_status(pid_t pid, int pidfd, int *status);

/* Waits for a child until the deadline on clock_now(). False if it is still running. */
bool process_wait(pid_t pid, uint64_t deadline_ns, int *status);

/* For a subreaper: kills and reaps all that it has started, and all that they have. */
void process_kill_descendants(void);

/* Says why a debugger could not attach, and what to do. Returns false. */
bool fail_to_attach(tracemill_error *error, pid_t pid, const char *cause);

/* "SIGTERM", as GDB has it. */
void signal_add_name(struct buffer *out, int signal);

/* The value of NOTE_ENDED for a status from wait(). */
void process_add_ending(struct buffer *out, int status);

/*
 * Has the calling thread woken on time even where another has its processor, which takes Linux 6.12
 * or later. Zeros restore the defaults.
 */
void thread_set_wake_up_limits(uint64_t slice_ns, unsigned long slack_ns);
