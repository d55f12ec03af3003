/* The user's own judge of a run. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "inject/trial.h"
#include "live/launch.h"
#include "live/process.h"

#define CHECK_PATIENCE_NS (600 * NS_PER_SECOND)

static bool await_check(struct launch *launch) {
    int process = (int)syscall(SYS_pidfd_open, launch->pid, 0);
    uint64_t deadline_ns = clock_now() + CHECK_PATIENCE_NS;
    launch_release(launch);
    if (process >= 0) /* which wakes us sooner than launch_wait() would */
        poll(&(struct pollfd){process, POLLIN, 0}, 1, CHECK_PATIENCE_NS / NS_PER_MS);
    close(process);
    return launch_wait(launch, deadline_ns);
}

/* What it prints about a golden run helps to mend it. Later it would drown the progress. */
bool check_passes(const struct bench *bench, uint64_t run, tracemill_error *error) {
    char number[32];
    snprintf(number, sizeof number, "%" PRIu64, run);
    setenv("TRACEMILL_RUN", number, true);
    setenv("TRACEMILL_GOLDEN", path_of_fd(bench->golden_output).text, true);
    setenv("TRACEMILL_STDERR", path_of_fd(bench->stores[ERRORS]).text, true);
    int input = open(path_of_fd(bench->stores[OUTPUT]).text, O_RDONLY | O_CLOEXEC);
    int chatter =
        run ? open("/dev/null", O_WRONLY | O_CLOEXEC) : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    const char *const command[] = {"/bin/sh", "-c", bench->plan->check, NULL};
    const int streams[] = {input, chatter, chatter};
    struct launch launch = {streams, .fd = -1};
    if (launch_fork(&launch, command, 0, false, error) && !await_check(&launch))
        error_set(error, TRACEMILL_IO, "--check did not end within %s",
                  say_duration(CHECK_PATIENCE_NS).text);
    process_kill_descendants();
    launch_free(&launch);
    close(input);
    close(chatter);
    unsetenv("TRACEMILL_RUN"); /* the program is to have the same environment in every run */
    unsetenv("TRACEMILL_GOLDEN");
    unsetenv("TRACEMILL_STDERR");
    return launch.has_ended && !launch.status;
}
