/* A campaign from start to end: the golden runs, and then the faults, as many at once as asked. */
#pragma once

#include "inject/trial.h"
#include "live/workers.h"

typedef VECTOR(uint64_t) run_list;

struct campaign {
    const struct inject_plan *plan;
    tracemill_error *error;
    /* Gets each run as it ends. False, with the error set, ends the campaign. */
    bool (*take)(void *context, const struct trial *trial);
    void *context;
    const run_list *done; /* the numbers of the runs that are not to be made, sorted; or NULL */
    uint64_t replayed_run;

    struct golden golden;
    bool was_interrupted; /* by the user, which is no error */

    bool has_input; /* which is then in `job.input` */
    struct job job;
    struct worker_pool jobs;
    int signal_fd;
};

/* A campaign needs only its first six members. These return false if it failed or was stopped. */
bool campaign_prepare(struct campaign *campaign);
bool campaign_run(struct campaign *campaign);

/* In place of both: only finds the moment of the replayed fault, for `golden.search`. */
bool campaign_find_moment(struct campaign *campaign);

/* After any campaign_prepare(). Returns once no process of it is left. */
void campaign_end(struct campaign *campaign);

/* The rest is for golden.c. */

/* Takes the input, and makes the jobs ready. */
bool campaign_open_jobs(struct campaign *campaign);
bool campaign_run_alone(struct campaign *campaign, enum purpose purpose, struct trial *trial);
