#include "base/worker.h"

#include <signal.h>

bool worker_start(pthread_t *thread, void *(*work)(void *context), void *context) {
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    if (!sigismember(&before, SIGPIPE)) /* a closed pipe is the business of whoever writes to it */
        sigdelset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    bool started = !pthread_create(thread, NULL, work, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
