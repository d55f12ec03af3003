/* The processes of this machine, as the recorder deals with them. */
#pragma once

#include <signal.h>

#include "base/buffer.h"
#include "base/error.h"

/* A command that is forked, and waits to be let go so that a debugger can attach first. */
struct launch {
    pid_t pid;
    int fd;
};

/* `fixed_addresses` turns off address randomisation. The command gets the signal mask `mask`. */
bool launch_fork(struct launch *launch, const char *const *command, pid_t debugger,
                 bool fixed_addresses, const sigset_t *mask, tracemill_error *error);
void launch_release(struct launch *launch);

/* Why the command could not be run, as an errno, or 0. Ask once it has started or ended. */
int launch_failure(struct launch *launch);

/*
 * Starts a guardian that wakes the process if we die, since a SIGSTOP of ours may then outlive GDB.
 * Returns a descriptor for guardian_dismiss(), or -1.
 */
int guardian_start(pid_t pid);
void guardian_dismiss(int guardian);

/* Waits for a child until the deadline on clock_now(). False if it is still running. */
bool process_wait(pid_t pid, uint64_t deadline_ns, int *status);

/* The value of a line of /proc/PID/status. False if there is no such process. */
bool process_status(pid_t pid, const char *key, struct buffer *value);

bool process_was_killed(pid_t pid);

/* The name of a thread, or of the process if `tid` is its pid. */
bool process_thread_name(uint64_t pid, uint64_t tid, struct buffer *name);

/* The user-mode QEMU on this machine that holds a connection to the GDB target, or 0. */
pid_t process_find_qemu_user(const char *target);
