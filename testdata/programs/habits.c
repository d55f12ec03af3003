/* usage: habits NAME. Things that ordinary programs do, and that a sampler can disturb or miscount.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

enum { BYTES = 1 << 20, SLICE_MS = 5 };

static volatile long progress, ticks;
static unsigned char bytes[BYTES];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

KEEP void work(long steps) {
    while (steps--)
        progress++;
}

/* In slices, so that a pause of any length uses up only one. */
KEEP void work_for(int milliseconds) {
    for (; milliseconds > 0; milliseconds -= SLICE_MS)
        for (double end = now() + SLICE_MS / 1e3; now() < end;)
            work(100000);
}

KEEP void read_clock(double seconds) {
    for (double end = now() + seconds; now() < end;)
        continue;
    progress++;
}

static void on_tick(int number) {
    ticks += number;
}

static void on_request(int number) {
    for (int i = 0; i < 100; i++)
        read_clock(0.005); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it only reads a clock */
    ticks += number;
}

static void start_timer(long microseconds, void (*handler)(int)) {
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void timer(void) {
    start_timer(3000, on_tick);
    work_for(1000);
}

static void fast_timer(void) {
    start_timer(100, on_tick);
    for (double end = now() + 1; now() < end || progress < 100000000;)
        work(100000);
}

static void fast_timer_and_exec(void) {
    fast_timer();
    start_timer(0, SIG_IGN);
    execlp("sleep", "sleep", "1", (char *)NULL);
}

KEEP static void handler(void) {
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_request, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    progress++;
}

static void plugins(void) {
    for (int i = 0; i < 200; i++, usleep(4000))
        dlclose(dlopen("libm.so.6", RTLD_NOW));
}

/* Bursts that are far shorter than a period. It prints the share of the time that they took. */
static void bursts(void) {
    double start = now();
    double busy = 0;
    for (; now() < start + 2; usleep(200)) {
        double burst_start = now();
        read_clock(200e-6);
        busy += now() - burst_start;
    }
    printf("%f\n", busy / (now() - start));
}

/* Prints what a write came back with, and whether a slow reader got each byte once. */
static void send_slowly(const int ends[2], ssize_t (*send_all)(int fd)) {
    for (size_t i = 0; i < BYTES; i++)
        bytes[i] = (unsigned char)(i % 251);
    if (!fork()) {
        unsigned char piece[4096];
        size_t matched = 0;
        close(ends[1]);
        for (ssize_t size; (size = read(ends[0], piece, sizeof piece)) > 0; usleep(2000))
            matched += memcmp(piece, bytes + matched, (size_t)size) ? 0 : (size_t)size;
        _exit(matched != BYTES);
    }
    int status = 0;
    ssize_t sent = send_all(ends[1]);
    close(ends[1]);
    wait(&status);
    printf("%zd %s\n", sent, status ? "lost" : "whole");
}

static ssize_t write_at_once(int fd) {
    return write(fd, bytes, BYTES);
}

static ssize_t write_in_parts(int fd) {
    struct iovec parts[] = {{bytes, BYTES / 2}, {bytes + BYTES / 2, BYTES / 2}};
    return sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0);
}

static ssize_t write_until_done(int fd) {
    ssize_t done = 0;
    while (done < BYTES)
        done += write(fd, bytes + done, (size_t)(BYTES - done));
    return done;
}

static void slow_pipe(void) {
    int ends[2];
    if (!pipe(ends))
        send_slowly(ends, write_at_once);
}

static void slow_socket(void) {
    int ends[2];
    if (!socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        send_slowly(ends, write_in_parts);
}

static void slow_pipes(void) {
    for (int ends[2]; !pipe(ends); close(ends[0]), fflush(stdout))
        send_slowly(ends, write_until_done);
}

/* Prints the result of a wait that only its timeout should end, and how often it was woken. */
KEEP static void timed_wait(void) {
    struct epoll_event event;
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_THREAD, &before);
    int result = epoll_wait(epoll_create1(0), &event, 1, 600);
    getrusage(RUSAGE_THREAD, &after);
    printf("%d %ld\n", result, after.ru_nvcsw - before.ru_nvcsw);
}

static void ignored_signals(void) {
    start_timer(50000, SIG_IGN);
    timed_wait();
}

static void stop(void) {
    raise(SIGSTOP);
    puts("continued");
}

KEEP int descend(int depth) {
    return depth ? descend(depth - 1) + (int)progress : raise(SIGSTOP);
}

static void deep(void) {
    descend(50000);
}

/* Its stack is far larger than the part that the kernel copies for a sample. */
KEEP void work_in_depth(int depth) {
    volatile char room[1000];
    room[0] = 0;
    if (depth)
        work_in_depth(depth - 1);
    else
        work_for(60000);
    progress += room[0];
}

static void deep_work(void) {
    work_in_depth(300);
}

KEEP static void system_work(void) {
    for (int fd = open("/dev/urandom", O_RDONLY); read(fd, bytes, BYTES) > 0;)
        continue;
}

static void *work_on(void *unused) {
    work_for(60000);
    return unused;
}

static void one_processor(void) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)sched_getcpu(), &set);
    sched_setaffinity(0, sizeof set, &set);
    pthread_t thread;
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, NULL, work_on, NULL);
    pthread_join(thread, NULL);
}

/* Code like Python's trampolines, which calls its argument. */
static void run_generated(bool names_it_first) {
    static const char code[] = "\x48\x83\xec\x08\xff\xd6\x48\x83\xc4\x08\xc3";
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*call)(int, void (*)(int)) = NULL;
    memcpy(page, code, sizeof code);
    memcpy((void *)&call, (void *)&page, sizeof call);
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    signal(SIGTERM, on_tick);
    while (!names_it_first && !ticks)
        call(SLICE_MS, work_for);
    unlink(path);
    FILE *map = fopen(path, "wx");
    if (!map)
        return;
    fprintf(map, "%lx b made by me\n", (unsigned long)page);
    fclose(map);
    while (!ticks)
        call(SLICE_MS, work_for);
}

static void named_code(void) {
    run_generated(true);
}

static void code_named_at_exit(void) {
    run_generated(false);
}

static void *run_briefly(void *unused) {
    work_for(SLICE_MS);
    return unused;
}

static void short_threads(void) {
    for (pthread_t thread; ticks++ < 100; pthread_join(thread, NULL))
        pthread_create(&thread, NULL, run_briefly, NULL);
}

static void *exec_later(void *unused) {
    usleep(200000);
    execlp("sleep", "sleep", "1", (char *)NULL);
    return unused;
}

static void exec_in_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, exec_later, NULL);
    work_for(60000);
}

static void *outlive_main(void *unused) {
    work_for(600);
    return unused;
}

static void main_leaves(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, NULL);
    pthread_exit(NULL);
}

#define HABIT(function)                                                                            \
    { #function, function }

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {
        HABIT(timer),         HABIT(fast_timer),      HABIT(fast_timer_and_exec),
        HABIT(handler),       HABIT(plugins),         HABIT(bursts),
        HABIT(slow_pipe),     HABIT(slow_socket),     HABIT(slow_pipes),
        HABIT(timed_wait),    HABIT(ignored_signals), HABIT(stop),
        HABIT(deep),          HABIT(short_threads),   HABIT(exec_in_thread),
        HABIT(main_leaves),   HABIT(deep_work),       HABIT(system_work),
        HABIT(one_processor), HABIT(named_code),      HABIT(code_named_at_exit),
    };
    for (size_t i = 0; argc == 2 && i < sizeof habits / sizeof *habits; i++) {
        if (!strcmp(argv[1], habits[i].name)) {
            habits[i].run();
            return 0;
        }
    }
    return 2;
}
