/*
 * Each thread is named for what it waits for, and waits for good. Once all is held, it prints a
 * line. Each line on its standard input has the mutex `relay` change hands.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PLAIN, RECURSIVE, ROBUST, INHERITING, TIMED, RELAY, MUTEXES };

static pthread_mutex_t mutexes[MUTEXES], decoy;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static sem_t all_held;
static pthread_t owner;
static char bytes[1 << 20];

static void *own(void *unused) {
    for (int i = 0; i < MUTEXES; i++)
        pthread_mutex_lock(&mutexes[i]);
    pthread_rwlock_wrlock(&table);
    /* A futex of the program's own, in memory that looks like a mutex that this thread holds. */
    decoy = mutexes[PLAIN];
    decoy.__data.__lock = 2;
    sem_post(&all_held);
    sleep(1000);
    return unused;
}

static void *lock(void *mutex) {
    if (mutex == &mutexes[TIMED])
        pthread_mutex_timedlock(mutex, &(struct timespec){time(NULL) + 1000, 0});
    else
        pthread_mutex_lock(mutex);
    return mutex;
}

static void *read_table(void *unused) {
    pthread_rwlock_rdlock(&table);
    return unused;
}

static void *write_table(void *unused) {
    pthread_rwlock_wrlock(&table);
    return unused;
}

static void *await_decoy(void *unused) {
    syscall(SYS_futex, &decoy, FUTEX_WAIT_PRIVATE, 2, NULL);
    return unused;
}

static void *await_condition(void *unused) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    for (;;)
        pthread_cond_wait(&condition, &mutex);
    return unused;
}

static void *join(void *unused) {
    pthread_join(owner, NULL);
    return unused;
}

static int full_socket(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    while (write(ends[0], bytes, sizeof bytes) > 0)
        continue;
    return ends[0];
}

static void *use_pipe(void *writes) {
    int ends[2];
    return !pipe(ends) && (writes ? write(ends[1], bytes, sizeof bytes) : read(ends[0], bytes, 1))
               ? writes
               : NULL;
}

static void *poll_to_write(void *unused) {
    poll(&(struct pollfd){full_socket(), POLLOUT, 0}, 1, -1);
    return unused;
}

/* With a socket to read from as well, it is an event loop. */
static void *await_events(void *also_reads) {
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLOUT};
    epoll_ctl(set, EPOLL_CTL_ADD, full_socket(), &event);
    event.events = EPOLLIN;
    if (also_reads)
        epoll_ctl(set, EPOLL_CTL_ADD, full_socket(), &event);
    epoll_wait(set, &event, 1, -1);
    return also_reads;
}

static void *lock_file(void *by_range) {
    int fd = open("locked", O_RDWR);
    if (by_range)
        fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK});
    else
        flock(fd, LOCK_EX);
    return by_range;
}

static void *await_child(void *unused) {
    wait(NULL);
    return unused;
}

/* A child holds both kinds of lock, until we are gone. */
static int lock_in_child(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (fork())
        return read(ends[0], bytes, 1) != 1;
    close(ends[0]);
    int fd = open("locked", O_RDWR | O_CREAT, 0600);
    pthread_setname_np(pthread_self(), "locker");
    _exit(flock(fd, LOCK_EX) || fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) ||
          write(ends[1], "", 1) != 1 || read(ends[1], bytes, 1));
}

struct job {
    const char *name;
    void *(*run)(void *);
    void *argument;
};

/* To name another thread takes /proc, which in a container may be that of the machine. */
static void *run_named(void *context) {
    const struct job *job = context;
    pthread_setname_np(pthread_self(), job->name);
    return job->run(job->argument);
}

static pthread_t start(const char *name, void *(*run)(void *), void *argument) {
    static struct job jobs[32];
    static size_t count;
    pthread_t thread;
    jobs[count] = (struct job){name, run, argument};
    pthread_create(&thread, NULL, run_named, &jobs[count++]);
    return thread;
}

static void make_mutexes(void) {
    for (int i = 0; i < MUTEXES; i++) {
        pthread_mutexattr_t kind;
        pthread_mutexattr_init(&kind);
        if (i == RECURSIVE)
            pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_RECURSIVE);
        if (i == ROBUST)
            pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
        if (i == INHERITING)
            pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
        pthread_mutex_init(&mutexes[i], &kind);
    }
}

int main(void) {
    static const char *const names[] = {"plain",      "recursive", "robust",
                                        "inheriting", "timed",     "relay"};
    if (lock_in_child())
        return 1;
    make_mutexes();
    sem_init(&all_held, 0, 0);
    owner = start("owner", own, NULL);
    sem_wait(&all_held);
    for (int i = 0; i < MUTEXES; i++)
        start(names[i], lock, &mutexes[i]);
    start("reader", read_table, NULL);
    start("writer", write_table, NULL);
    start("decoy", await_decoy, NULL);
    start("condition", await_condition, NULL);
    start("join", join, NULL);
    start("empty pipe", use_pipe, NULL);
    start("full pipe", use_pipe, bytes);
    start("poll out", poll_to_write, NULL);
    start("epoll out", await_events, NULL);
    start("event loop", await_events, bytes);
    start("flock", lock_file, NULL);
    start("fcntl", lock_file, bytes);
    start("child", await_child, NULL);
    printf("%p\n", (void *)&mutexes[PLAIN]);
    fflush(stdout);
    /* As when a thread takes a mutex ahead of those that sleep on it. */
    while (getchar() != EOF)
        mutexes[RELAY].__data.__owner = gettid();
    return 0;
}
