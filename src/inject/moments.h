/* When a fault goes in: a way to count through a run, and how far the golden run counts. */
#pragma once

#include "inject/debuggee.h"

enum moment_method {
    MOMENTS_BY_TIME,
    MOMENTS_BY_SAMPLES, /* that find the function on the stack */
    MOMENTS_BY_STEPS,   /* from the start, or from one of the function's calls */
};

struct moments {
    enum moment_method method;
    uint64_t span_ns; /* of the run, or between samples */
    uint64_t samples, calls, steps;
    bool knows_function;
    bool is_settled; /* or else a run without a fault has to measure them */
};

/* The first guess, for a golden run of that length. */
struct moments moments_propose(const struct debuggee *debuggee, uint64_t spent_ns);

/* Counts through a run that has just started. It settles the moments, or proposes others. */
void moments_measure(struct debuggee *debuggee, struct moments *moments, uint64_t spent_ns);

/* Takes a run that has just started to a random moment. False if it did not get there. */
bool moments_reach(struct debuggee *debuggee, const struct moments *moments, struct dice *dice);
