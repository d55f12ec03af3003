/*
 * A synthetic program that ignores a frequent signal, and waits before and after its work. Traced,
 * it would get that signal, and its waits would fail with EINTR.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/time.h>

enum { WAIT_MS = 30, SIGNAL_EVERY_US = 2000, ROUNDS = 5000000 };

long spare; /* a fault in it is always masked */

__attribute__((noinline)) unsigned long work(unsigned long state) {
    for (volatile int i = 0; i < ROUNDS; i++)
        state = state * 3 + 1;
    return state;
}

static int wait_a_while(void) {
    struct epoll_event event;
    return epoll_wait(epoll_create1(0), &event, 1, WAIT_MS);
}

static void start_signals(void) {
    signal(SIGALRM, SIG_IGN);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, SIGNAL_EVERY_US}, {0, SIGNAL_EVERY_US}}, NULL);
}

/* With an argument, the signals start only after the work. */
int main(int argc, char **argv) {
    (void)argv;
    if (argc == 1)
        start_signals();
    int before = wait_a_while();
    unsigned long result = work(1);
    start_signals();
    printf("waits %d %d\n%lu\n", before, wait_a_while(), result);
    return 0;
}
