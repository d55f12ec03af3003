/* The user's own judge of a run. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/units.h"
#include "inject/files.h"
#include "inject/trial.h"
#include "live/launch.h"
#include "live/process.h"

#define CHECK_PATIENCE_NS (600 * NS_PER_SECOND)

enum { FIRST_SPARE_DESCRIPTOR = 10 }; /* a shell script can name those below */

struct checked_run {
    const struct job *job;
    uint64_t run;
};

/* By the shell's own id, so that the path serves its children too. Ours are out of its reach. */
static void export_file(const char *variable, int fd) {
    char path[64];
    if (fd < 0)
        return;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(),
             fcntl(fd, F_DUPFD, FIRST_SPARE_DESCRIPTOR));
    setenv(variable, path, true);
}

static void export_run(const void *context) {
    const struct checked_run *checked = context;
    char number[32];
    snprintf(number, sizeof number, "%" PRIu64, checked->run);
    setenv("TRACEMILL_RUN", number, true);
    export_file("TRACEMILL_GOLDEN", checked->job->golden_output);
    export_file("TRACEMILL_STDERR", checked->job->stores[ERRORS]);
    export_file("TRACEMILL_KEEP", checked->job->keep_folder);
}

/* What it prints about a golden run helps to mend it. Later it would drown the progress. */
bool check_passes(const struct job *job, uint64_t run, tracemill_error *error) {
    int input = open(path_of_fd(job->stores[OUTPUT]).text, O_RDONLY | O_CLOEXEC);
    int messages =
        run ? open("/dev/null", O_WRONLY | O_CLOEXEC) : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    const char *const command[] = {"/bin/sh", "-c", job->plan->check, NULL};
    const int streams[] = {input, messages, messages};
    struct checked_run checked = {job, run};
    struct launch launch = {streams, export_run, &checked, .fd = -1};
    if (launch_fork(&launch, command, 0, false, error)) {
        launch_release(&launch);
        if (!launch_wait(&launch, clock_now() + CHECK_PATIENCE_NS))
            error_set(error, TRACEMILL_IO, "--check did not end within %s",
                      say_duration(CHECK_PATIENCE_NS).text);
    }
    process_kill_descendants();
    launch_free(&launch);
    close(input);
    close(messages);
    return launch.has_ended && !launch.status;
}
