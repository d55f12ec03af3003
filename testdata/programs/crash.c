/* usage: crash HOW. Parks three threads, and then dies in the way that HOW names. */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { PARKED_THREADS = 3 };

static volatile int sink;
static int *volatile nowhere;
static void (*volatile no_function)(void);
static const char *how;
static int parked;

KEPT static void park(void) {
    __atomic_add_fetch(&parked, 1, __ATOMIC_SEQ_CST);
    while (sink >= 0)
        pause();
}

KEPT static void *work(void *unused) {
    park();
    sink++;
    return unused;
}

KEPT static void on_fault(int signal) {
    sink = signal;
    abort();
}

KEPT static int descend(int depth) {
    int below = sink < 0 && depth < 0 ? 0 : descend(depth + 1);
    sink = below;
    return below;
}

static int compare(const void *left, const void *right) {
    return *nowhere + (left < right);
}

KEPT static void fail(void) {
    int pair[2] = {0};
    if (strstr(how, "handled"))
        signal(SIGSEGV, on_fault);
    if (strstr(how, "store"))
        *nowhere = 1;
    if (strstr(how, "call"))
        no_function();
    if (strstr(how, "sort"))
        qsort(pair, 2, sizeof *pair, compare);
    if (strstr(how, "vdso"))
        clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)nowhere);
    if (strstr(how, "overflow"))
        sink = descend(0);
    if (strstr(how, "abort"))
        abort();
    assert(!strstr(how, "assert"));
    sink++;
}

KEPT static void *prepare(void *unused) {
    fail();
    sink++;
    return unused;
}

int main(int count, char **arguments) {
    pthread_t thread;
    how = count > 1 ? arguments[1] : "";
    for (int i = 0; i < PARKED_THREADS; i++)
        pthread_create(&thread, NULL, work, NULL);
    while (__atomic_load_n(&parked, __ATOMIC_SEQ_CST) < PARKED_THREADS)
        usleep(1000);
    usleep(50000); /* for the last one to get into its system call */
    if (strstr(how, "thread") && !pthread_create(&thread, NULL, prepare, NULL))
        pthread_join(thread, NULL);
    prepare(NULL);
    return 0;
}
