/* A command of the user's, from its fork to its end. */
#pragma once

#include <signal.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct launch {
    /* If not NULL, its three standard streams. It then has its own session, and dies with us. */
    const int *streams;
    void (*prepare)(const void *context); /* or NULL; it runs in the command's process */
    const void *context;
    pid_t pid;
    int fd;
    bool has_ended;
    int status;              /* then, as wait() gives it */
    VECTOR(int) descendants; /* descriptors of the descendants that are to end with it */
};

typedef VECTOR(int) fd_list;

/* Adds our descriptors that a command would inherit. */
void launch_list_inherited(fd_list *inherited);

/* Every command that this process starts from now on enters that namespace. */
void launch_use_user_namespace(int fd);

/* The file that a command's first word leads to. False if there is none. */
bool launch_find(const char *name, struct buffer *path);

/*
 * Forks the command, which waits to be released so that `debugger` can attach first.
 * `fixed_addresses` turns off address randomisation.
 */
bool launch_fork(struct launch *launch, const char *const *command, pid_t debugger,
                 bool fixed_addresses, tracemill_error *error);
void launch_release(struct launch *launch);

/* Why the command could not be run, as an errno, or 0. Ask once it has started or ended. */
int launch_failure(struct launch *launch);

/* Waits until the deadline on clock_now(). False if it is still running. */
bool launch_wait(struct launch *launch, uint64_t deadline_ns);

/* Sends the signal, unless it is 0, to the command and its job. What outlasts a grace is killed. */
void launch_end(struct launch *launch, int signal);

void launch_free(struct launch *launch);
