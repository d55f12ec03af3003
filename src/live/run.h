/* One run of a program that we watch: its command, its clock, and the user's wish to stop. */
#pragma once

#include "live/launch.h"

struct live_run {
    struct launch launch; /* its pid is 0 unless we started the program */
    uint64_t origin_ns;   /* on clock_now(); 0 until the run begins */
    uint64_t duration_ns; /* or UNKNOWN */
    uint64_t end_ns;      /* when to stop, or UNKNOWN */
    int signal_fd;
    int user_signal;            /* that asked us to stop */
    bool user_signal_was_typed; /* so the program has it too */
};

void live_run_init(struct live_run *run, uint64_t duration_ns);

/* These start the clock, and make it time to stop. */
void live_run_begin(struct live_run *run);
void live_run_end_now(struct live_run *run);

/* A time of clock_now() on the run's clock. */
uint64_t live_run_time(const struct live_run *run, uint64_t now_ns);

/* Reads `signal_fd`. A signal there makes it time to stop. */
void live_run_take_signal(struct live_run *run);

void live_run_free(struct live_run *run);
