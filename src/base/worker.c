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

static void *run_job(void *context) {
    struct side_job *job = context;
    memory_charge(&job->account);
    job->work(job->context);
    return NULL;
}

void side_job_start(struct side_job *job) {
    job->is_threaded = worker_start(&job->thread, run_job, job);
}

void side_job_finish(struct side_job *job) {
    if (job->is_threaded)
        pthread_join(job->thread, NULL);
    else
        job->work(job->context);
    if (job->account.failed)
        memory_note_failure();
}
