#include "live/signals.h"

#include <stddef.h>
#include <sys/signalfd.h>

#include "base/memory.h"
#include "base/units.h"

static struct { sigset_t unignored, blocked; } at_start;

/* Ahead of main(), so that nothing can have changed them. */
__attribute__((constructor)) static void remember_start(void) {
    sigprocmask(SIG_BLOCK, NULL, &at_start.blocked);
    sigfillset(&at_start.unignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
            sigdelset(&at_start.unignored, number);
    }
}

int signals_catch_requests(void) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    if (sigismember(&at_start.unignored, SIGHUP)) /* once blocked, it would arrive despite nohup */
        sigaddset(&blocked, SIGHUP);
    int fd = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
    /* With these blocked, a write fails, and we live to let the program go. */
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    return fd;
}

const sigset_t *signals_unignored_at_start(void) {
    return &at_start.unignored;
}

void signals_restore(void) {
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&at_start.unignored, number) ? SIG_DFL : SIG_IGN);
    sigprocmask(SIG_SETMASK, &at_start.blocked, NULL);
}

bool signals_are_too_many(uint64_t *debt_ns) {
    enum { COST_MS = 20, LONGEST_BURST = 100 };
    uint64_t now_ns = clock_now();
    *debt_ns = MAX(*debt_ns, now_ns) + COST_MS * NS_PER_MS;
    return *debt_ns > now_ns + LONGEST_BURST * (COST_MS * NS_PER_MS);
}
