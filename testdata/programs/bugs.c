/* usage: bugs null|assert|free. One thread crashes while three others are busy. */
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { BYSTANDERS = 3 };

static pthread_barrier_t started;
static volatile unsigned long work;
static const char *volatile missing_name;

static void *churn(void *unused) {
    pthread_barrier_wait(&started);
    for (;;)
        work++;
    return unused;
}

static void measure_name(void) {
    work += strlen(missing_name);
}

static void check_balance(int balance) {
    assert(balance >= 0);
}

static void release_twice(void) {
    void *volatile block = malloc(24);
    free(block);
    free(block); /* NOLINT(clang-analyzer-unix.Malloc): the bug */
}

static void serve(const char *bug) {
    if (!strcmp(bug, "null"))
        measure_name();
    else if (!strcmp(bug, "assert"))
        check_balance(-1);
    else
        release_twice();
}

int main(int argc, char **argv) {
    pthread_barrier_init(&started, NULL, BYSTANDERS + 1);
    for (int i = 0; i < BYSTANDERS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, churn, NULL);
    }
    pthread_barrier_wait(&started);
    serve(argv[argc - 1]);
    return 0;
}
