/* usage: crash HOW. Parks three threads, and then dies in the way that HOW names. */
#include <assert.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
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

/* Whether each other thread sleeps, and so is in its system call. */
static int others_sleep(void) {
    glob_t files;
    size_t sleepers = 0;
    if (glob("/proc/self/task/*/stat", 0, NULL, &files))
        exit(1);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char state = 0;
        FILE *file = fopen(files.gl_pathv[i], "r");
        sleepers += file && fscanf(file, "%*d %*s %c", &state) == 1 && state == 'S';
        if (file)
            fclose(file);
    }
    size_t others = files.gl_pathc - 1;
    globfree(&files);
    return sleepers >= others;
}

/* Under an emulator a thread may also sleep on a lock of its own, but not for long. */
KEPT static void await_parking(void) {
    int threads = PARKED_THREADS + (strstr(how, "thread") != NULL);
    for (int in_a_row = 0; in_a_row < 3; usleep(5000))
        in_a_row = __atomic_load_n(&parked, __ATOMIC_SEQ_CST) == threads && others_sleep()
                       ? in_a_row + 1
                       : 0;
}

KEPT static void *prepare(void *unused) {
    await_parking();
    fail();
    sink++;
    return unused;
}

int main(int count, char **arguments) {
    pthread_t thread;
    how = count > 1 ? arguments[1] : "";
    for (int i = 0; i < PARKED_THREADS; i++)
        pthread_create(&thread, NULL, work, NULL);
    if (strstr(how, "thread") && !pthread_create(&thread, NULL, prepare, NULL))
        park();
    prepare(NULL);
    return 0;
}
