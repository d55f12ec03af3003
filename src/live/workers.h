/*
 * A pool of forked processes that do tasks. A request and its reply pass between processes, so a
 * pointer in them means only what it meant at the fork. Use a pool before any thread is started.
 */
#pragma once

#include <sys/types.h>

#include "base/vector.h"

enum worker_kind {
    /* Does one task and exits, so a task may change anything. It gets SIGTERM if we die. */
    WORKER_PER_TASK,
    /*
     * Does task after task, and is a subreaper. A supervisor above it, in a session of its own,
     * kills all that is below as soon as either the worker or we have gone, by whatever death.
     */
    WORKER_SUPERVISED,
};

struct worker {
    pid_t pid; /* or its supervisor's */
    int fd;
    bool is_busy;
    uint64_t task;
};

/* A zeroed pool needs all but its last member. The functions run in the workers. */
struct worker_pool {
    enum worker_kind kind;
    size_t limit; /* of tasks at once */
    size_t request_size, reply_size;
    void (*isolate)(void *context); /* or NULL; it runs in a supervisor, which then forks */
    void (*prepare)(void *context, size_t number); /* or NULL; workers are numbered from 1 */
    void (*work)(void *context, const void *request, void *reply);
    void *context;

    VECTOR(struct worker) workers;
};

bool workers_have_room(const struct worker_pool *pool);

/* Gives a task to an idle worker, or forks one for it. False, with errno set, if it cannot. */
bool workers_submit(struct worker_pool *pool, uint64_t task, const void *request);

struct worker_event {
    enum { WORKER_REPLIED, WORKER_DIED, WORKERS_WOKEN } type;
    uint64_t task; /* unless woken */
    int signal;    /* that a WORKER_PER_TASK died of, or 0 */
    int fd;        /* that woke us */
};

/*
 * Waits for a task to end, or for one of the descriptors to be readable, of which the earliest
 * wins. False if there is no memory.
 */
bool workers_wait(struct worker_pool *pool, const int *wake_fds, size_t wake_count, void *reply,
                  struct worker_event *event);

/* Passes a signal on to the supervised workers, and to what they started in their group. */
void workers_signal(const struct worker_pool *pool, int signal);

/* Ends the tasks that are under way, and returns once no worker is left. The pool is then empty. */
void workers_end(struct worker_pool *pool);
