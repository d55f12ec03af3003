#include "live/run.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "base/units.h"
#include "live/signals.h"
#include "model/event.h"

void live_run_init(struct live_run *run, uint64_t duration_ns) {
    *run = (struct live_run){.launch.fd = -1,
                             .duration_ns = duration_ns,
                             .end_ns = UNKNOWN,
                             .signal_fd = signals_catch_requests()};
}

void live_run_begin(struct live_run *run) {
    run->origin_ns = clock_now();
    run->end_ns = MIN(run->end_ns, saturating_add(run->origin_ns, run->duration_ns));
}

uint64_t live_run_time(const struct live_run *run, uint64_t now_ns) {
    return run->origin_ns ? now_ns - MIN(now_ns, run->origin_ns) : 0;
}

void live_run_end_now(struct live_run *run) {
    uint64_t now_ns = clock_now();
    run->end_ns = MIN(run->end_ns, now_ns);
}

void live_run_take_signal(struct live_run *run) {
    struct signalfd_siginfo info;
    if (read(run->signal_fd, &info, sizeof info) != sizeof info)
        return;
    run->user_signal = (int)info.ssi_signo;
    run->user_signal_was_typed = info.ssi_code == SI_KERNEL;
    live_run_end_now(run);
}

void live_run_free(struct live_run *run) {
    close(run->signal_fd);
    launch_free(&run->launch);
}
