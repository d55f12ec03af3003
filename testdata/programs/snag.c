/* Crashes, reads freed memory or races, in `snag`, while a second thread waits. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int shared;

static void *rest(void *unused) {
    shared++;
    pause();
    return unused;
}

static int snag(const char *how) {
    if (!strcmp(how, "race"))
        return shared++;
    if (!strcmp(how, "freed")) {
        volatile int *cell = calloc(1, sizeof *cell);
        free((void *)cell);
        return *cell; /* NOLINT(clang-analyzer-unix.Malloc): the fault to be found */
    }
    abort();
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_create(&thread, NULL, rest, NULL);
    usleep(200000);
    return snag(argc > 1 ? argv[1] : "");
}
