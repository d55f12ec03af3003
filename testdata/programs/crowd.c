/*
 * usage: crowd WAITERS SECONDS
 * Like a server: one thread computes deep in its calls, and the rest wait for events. It prints the
 * rounds of work that it did, and how many waits failed.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>

enum { DEPTH = 20, STEPS = 200 };

static int events;
static volatile unsigned hash;
static _Atomic long failed_waits;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *await_events(void *unused) {
    for (struct epoll_event event; epoll_wait(events, &event, 1, -1);)
        failed_waits++;
    return unused;
}

__attribute__((noinline)) static void compute(int depth) {
    if (depth)
        compute(depth - 1);
    for (unsigned i = 0; i < STEPS; i++)
        hash = hash * 31 + i;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    events = epoll_create1(0);
    pthread_t waiter;
    for (long left = strtol(argv[1], NULL, 10); left; left--)
        pthread_create(&waiter, NULL, await_events, NULL);
    long rounds = 0;
    for (double end = now() + strtod(argv[2], NULL); now() < end; rounds++)
        compute(DEPTH);
    printf("%ld %ld\n", rounds, failed_waits);
}
