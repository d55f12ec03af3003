/* A thread of the library's own, which leaves the host program's signals alone. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* False if none can be had. The caller then does the work itself, with the same result. */
bool worker_start(pthread_t *thread, void *(*work)(void *context), void *context);
