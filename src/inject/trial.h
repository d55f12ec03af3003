/* Runs the program once, with or without a fault, and judges how it ended. */
#pragma once

#include "inject/injection.h"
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
    struct moments moments;
};

enum purpose {
    RUN_WITHOUT_INPUT, /* to see whether it ends while its standard input stays silent */
    RUN_FIRST_GOLDEN,
    RUN_SECOND_GOLDEN,
    RUN_SURVEY, /* to settle the moments */
    RUN_WITH_FAULT,
    RUN_AFTERWARDS, /* without a fault, to see whether the faults have done lasting damage */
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
    struct moments moments;
    tracemill_error error;
};

/* What one job has for all its runs. The first descriptors are shared by all jobs. */
struct bench {
    const struct inject_plan *plan;
    int input, golden_output;
    struct debuggee *debuggee;
    int stores[OUTPUTS]; /* of the last run's outputs, or -1 if nothing needs them */
};

void trial_run(struct bench *bench, const struct order *order, struct trial *trial);

/* In check.c: runs the user's command on the stored output, and returns whether that passed. */
bool check_passes(const struct bench *bench, uint64_t run, tracemill_error *error);
