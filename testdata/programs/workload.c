/* A program for the recorder's tests. Its first argument says what to do. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PHASE_MS = 107 };

static volatile sig_atomic_t signals_handled;
static volatile int progress;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void compute(double seconds) {
    for (double end = now() + seconds; now() < end;)
        for (int i = 0; i < 100000; i++)
            progress++;
}

void rest(unsigned microseconds) {
    usleep(microseconds);
}

int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int scale(int factor) {
    return 3 * factor + 1;
}

__attribute__((noinline)) int last_of_chain(int number) {
    return number + progress;
}

__attribute__((noinline)) int first_of_chain(int number) {
    return last_of_chain(2 * number);
}

static void *sleeper(void *unused) {
    pthread_setname_np(pthread_self(), "sleeper");
    for (;;)
        pause();
    return unused;
}

static void *caller(void *unused) {
    fibonacci(5);
    return unused;
}

static void handle(int number) {
    (void)number;
    signals_handled++;
}

/* It counts rounds, so that a pause of any length uses up only one. */
static void alternate(int sleepers, double seconds) {
    for (pthread_t thread; sleepers--;)
        pthread_create(&thread, NULL, sleeper, NULL);
    for (int round = 0; 2 * round * PHASE_MS < seconds * 1000; round++) {
        compute(PHASE_MS / 1e3);
        rest(PHASE_MS * 1000);
    }
}

static void make_calls(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, caller, NULL);
    fibonacci(6);
    rest(200000);
    pthread_join(thread, NULL);
}

static int take_signals(void) {
    static const int numbers[] = {SIGUSR1, SIGINT, SIGTRAP, SIGTERM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        signal(numbers[i], handle);
        raise(numbers[i]);
        compute(0.03);
    }
    return signals_handled;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "alternate";
    int number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (!strcmp(mode, "signals"))
        return take_signals();
    if (!strcmp(mode, "scale"))
        return scale(number);
    if (!strcmp(mode, "tail"))
        return first_of_chain(number) + 1;
    if (!strcmp(mode, "calls")) {
        make_calls();
    } else if (!strcmp(mode, "crash")) {
        alternate(0, 0.3);
        abort();
    } else {
        sigset_t all;
        sigfillset(&all);
        if (!strcmp(mode, "deaf"))
            sigprocmask(SIG_BLOCK, &all, NULL);
        alternate(number, argc > 3 ? strtod(argv[3], NULL) : 60);
    }
    return 0;
}
