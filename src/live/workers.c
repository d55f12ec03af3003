#include "live/workers.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/process.h"

static bool receive(int fd, void *message, size_t size) {
    return TEMP_FAILURE_RETRY(recv(fd, message, size, 0)) == (ssize_t)size;
}

static _Noreturn void serve(const struct worker_pool *pool, int fd) {
    prctl(PR_SET_PDEATHSIG, pool->kind == WORKER_PER_TASK ? SIGTERM : SIGKILL);
    if (pool->prepare)
        pool->prepare(pool->context, pool->workers.count + 1);
    void *request = memory_new(1, pool->request_size);
    void *reply = memory_new(1, pool->reply_size);
    while (request && reply && receive(fd, request, pool->request_size)) {
        pool->work(pool->context, request, reply);
        send(fd, reply, pool->reply_size, MSG_NOSIGNAL);
        if (pool->kind == WORKER_PER_TASK)
            break;
    }
    _exit(0);
}

static _Noreturn void supervise(const struct worker_pool *pool, int fd) {
    int life[2];
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);
    if (pool->isolate)
        pool->isolate(pool->context);
    pid_t worker = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, life) ? -1 : fork();
    if (!worker) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        serve(pool, fd);
    }
    if (worker > 0) {
        close(life[1]);
        struct pollfd hangups[] = {{fd, 0, 0}, {life[0], 0, 0}};
        TEMP_FAILURE_RETRY(poll(hangups, COUNT_OF(hangups), -1));
        process_kill_descendants();
    }
    _exit(0);
}

static struct worker *add_worker(struct worker_pool *pool) {
    int ends[2];
    errno = ENOMEM;
    if (!VECTOR_RESERVE(&pool->workers, pool->workers.count + 1) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return NULL;
    pid_t pid = fork();
    if (!pid) {
        close(ends[0]);
        VECTOR_EACH (other, &pool->workers) /* or they would not see us hang up */
            close(other->fd);
        if (pool->kind == WORKER_SUPERVISED)
            supervise(pool, ends[1]);
        serve(pool, ends[1]);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return NULL;
    }
    VECTOR_PUSH(&pool->workers, (struct worker){pid, .fd = ends[0]});
    return VECTOR_LAST(&pool->workers);
}

static struct worker *find_idle(const struct worker_pool *pool) {
    VECTOR_EACH (worker, &pool->workers) {
        if (!worker->is_busy)
            return worker;
    }
    return NULL;
}

bool workers_have_room(const struct worker_pool *pool) {
    return pool->workers.count < pool->limit || find_idle(pool);
}

bool workers_submit(struct worker_pool *pool, uint64_t task, const void *request) {
    struct worker *worker = find_idle(pool);
    if (!worker && !(worker = add_worker(pool)))
        return false;
    /* If it has died, workers_wait() will tell. */
    send(worker->fd, request, pool->request_size, MSG_NOSIGNAL);
    worker->is_busy = true;
    worker->task = task;
    return true;
}

static struct worker_event take_reply(struct worker_pool *pool, struct worker *worker,
                                      void *reply) {
    bool has_replied = receive(worker->fd, reply, pool->reply_size);
    struct worker_event event = {has_replied ? WORKER_REPLIED : WORKER_DIED, .task = worker->task};
    worker->is_busy = false;
    if (has_replied && pool->kind == WORKER_SUPERVISED)
        return event;
    int status = 0;
    close(worker->fd);
    TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
    event.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    *worker = pool->workers.items[--pool->workers.count];
    return event;
}

bool workers_wait(struct worker_pool *pool, const int *wake_fds, size_t wake_count, void *reply,
                  struct worker_event *event) {
    size_t count = wake_count + pool->workers.count;
    struct pollfd *fds = memory_new(count, sizeof *fds);
    if (!fds)
        return false;
    for (size_t i = 0; i < wake_count; i++)
        fds[i] = (struct pollfd){wake_fds[i], POLLIN, 0};
    for (size_t i = 0; i < pool->workers.count; i++) {
        const struct worker *worker = &pool->workers.items[i];
        fds[wake_count + i] = (struct pollfd){worker->is_busy ? worker->fd : -1, POLLIN, 0};
    }
    TEMP_FAILURE_RETRY(poll(fds, count, -1));
    size_t ready = 0;
    while (ready < count && !fds[ready].revents)
        ready++;
    free(fds);
    if (ready < wake_count)
        *event = (struct worker_event){WORKERS_WOKEN, .fd = wake_fds[ready]};
    else if (ready < count)
        *event = take_reply(pool, &pool->workers.items[ready - wake_count], reply);
    return ready < count;
}

void workers_signal(const struct worker_pool *pool, int signal) {
    VECTOR_EACH (worker, &pool->workers)
        killpg(worker->pid, signal);
}

void workers_end(struct worker_pool *pool) {
    VECTOR_EACH (worker, &pool->workers) {
        close(worker->fd);
        if (pool->kind == WORKER_PER_TASK)
            kill(worker->pid, SIGTERM);
    }
    VECTOR_EACH (worker, &pool->workers)
        TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, 0));
    VECTOR_FREE(&pool->workers);
}
