#include "inject/jobs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/process.h"

static void work(int fd, struct bench bench, size_t number) {
    char text[32];
    struct rlimit cores;
    sigset_t children;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    if (!getrlimit(RLIMIT_CORE, &cores)) /* a campaign may crash a program thousands of times */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, cores.rlim_max});
    snprintf(text, sizeof text, "%zu", number);
    if (bench.plan->check)
        setenv("TRACEMILL_JOB", text, true);
    struct trial trial;
    for (struct order order; recv(fd, &order, sizeof order, 0) == sizeof order;) {
        trial_run(&bench, &order, &trial);
        send(fd, &trial, sizeof trial, MSG_NOSIGNAL);
    }
}

static _Noreturn void ward(int fd, const struct bench *bench, size_t number) {
    int life[2];
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);
    pid_t job = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, life) ? -1 : fork();
    if (!job) {
        work(fd, *bench, number);
    } else if (job > 0) {
        close(life[1]);
        struct pollfd hangups[] = {{fd, 0, 0}, {life[0], 0, 0}};
        TEMP_FAILURE_RETRY(poll(hangups, COUNT_OF(hangups), -1));
        process_kill_descendants();
    }
    _exit(0);
}

bool jobs_add(job_list *jobs, const struct bench *bench, tracemill_error *error) {
    int ends[2];
    if (!VECTOR_RESERVE(jobs, jobs->count + 1))
        return fail_memory(error);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return fail_system(error, "a job", "start");
    pid_t warden = fork();
    if (!warden) {
        close(ends[0]);
        VECTOR_EACH (other, jobs)
            close(other->fd);
        ward(ends[1], bench, jobs->count + 1);
    }
    if (warden > 0) {
        VECTOR_PUSH(jobs, (struct job){warden, .fd = ends[0]});
    } else {
        fail_system(error, "a job", "start");
        close(ends[0]);
    }
    close(ends[1]);
    return warden > 0;
}

void job_order(struct job *job, const struct order *order) {
    send(job->fd, order, sizeof *order, MSG_NOSIGNAL);
    job->is_busy = true;
}

bool job_hear(struct job *job, struct trial *trial, tracemill_error *error) {
    job->is_busy = false;
    if (recv(job->fd, trial, sizeof *trial, 0) != sizeof *trial)
        return fail(error, TRACEMILL_IO, "a job was killed, perhaps for want of memory");
    if (trial->error.status)
        *error = trial->error;
    return !trial->error.status;
}

void jobs_end(job_list *jobs) {
    VECTOR_EACH (job, jobs)
        close(job->fd);
    VECTOR_EACH (job, jobs)
        waitpid(job->warden, NULL, 0);
    VECTOR_FREE(jobs);
}
