/* Runs the program once, with or without a fault, and judges how it ended. */
#pragma once

#include "inject/sandbox/sandbox.h"
#include "inject/search.h"
#include "inject/streams.h"

struct behaviour {
    char ending[ENDING_BYTES]; /* empty if it did not end in time */
    struct digest outputs[OUTPUTS];
    uint64_t elapsed_ns, spent_ns;
};

/* What the runs without a fault have shown. */
struct golden {
    struct behaviour behaviour;
    bool errors_vary;    /* so standard error is not compared */
    uint64_t timeout_ns; /* or UNKNOWN */
    struct draw draw;
    struct search_terms search;
};

enum purpose {
    RUN_WITHOUT_INPUT, /* to see whether it ends while its standard input stays silent */
    RUN_FIRST_GOLDEN,
    RUN_SECOND_GOLDEN,
    RUN_SURVEY, /* to settle the draw, or the search for a replayed fault */
    RUN_WITH_FAULT,
    RUN_AFTERWARDS, /* without a fault, to see whether unconfined runs have done lasting damage */
};

/* These two pass between processes, so they hold no pointers. */
struct order {
    enum purpose purpose;
    uint64_t run;
    struct golden golden;
};

struct trial {
    uint64_t run;
    enum outcome outcome; /* of a golden run, whether it passed the check */
    struct injection injection;
    struct behaviour behaviour;
    struct draw draw;
    struct search_terms search;
    bool was_disturbed; /* at each attempt */
    tracemill_error error;
};

/* What one job has for all its runs. Its first descriptors are shared by all jobs. */
struct job {
    const struct inject_plan *plan;
    int input, golden_output;
    int keep_folder; /* or -1. It leads out of the sandbox */
    struct sandbox sandbox;
    struct debuggee *debuggee;
    int stores[OUTPUTS]; /* of the last run's outputs, or -1 if nothing needs them */
};

void trial_run(struct job *job, const struct order *order, struct trial *trial);

/* In check.c: runs the user's command on the stored output, and returns whether that passed. */
bool check_passes(const struct job *job, uint64_t run, tracemill_error *error);
