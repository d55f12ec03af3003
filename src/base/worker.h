/* A thread of the library's own, which leaves the host program's signals alone. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/memory.h"

/* False if none can be had. The caller then does the work itself, with the same result. */
bool worker_start(pthread_t *thread, void *(*work)(void *context), void *context);

/* Work that may go on beside the caller's. Set its first two members. */
struct side_job {
    void (*work)(void *context);
    void *context;
    pthread_t thread;
    bool is_threaded;
    struct memory_account account;
};

void side_job_start(struct side_job *job);

/* Returns when it is done. If it lacked memory, so has the caller. */
void side_job_finish(struct side_job *job);
