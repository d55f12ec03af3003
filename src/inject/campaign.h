/* A campaign from start to end: the golden runs, and then the faults, as many at once as asked. */
#pragma once

#include "inject/trial.h"
#include "live/workers.h"

struct campaign {
    const struct inject_plan *plan;
    tracemill_error *error;
    /* Gets each run as it ends. False, with the error set, ends the campaign. */
    bool (*take)(void *context, const struct trial *trial);
    void *context;

    struct golden golden;
    bool was_interrupted; /* by the user, which is no error */

    struct bench bench;
    struct worker_pool jobs;
    int signal_fd;
};

/* A campaign needs only its first four members. These return false if it failed or was stopped. */
bool campaign_prepare(struct campaign *campaign);
bool campaign_run(struct campaign *campaign);

/* After any campaign_prepare(). Returns once no process of it is left. */
void campaign_end(struct campaign *campaign);
