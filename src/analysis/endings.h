/* How the runs of two sides ended. Runs that end differently did not do the same work. */
#pragma once

#include "analysis/run.h"

/* A run whose trace does not say how it ended is like any other, but for these. */
enum ending_rule {
    CRASH_IS_NEWS,  /* one that crashed */
    SIGNAL_IS_NEWS, /* one that any signal ended */
    CUT_IS_NEWS,    /* one that crashed; and if its recording was cut, one that ended at all */
};

struct ending_difference {
    bool found;
    const struct run *runs[SIDES]; /* a pair that differs, if runs are paired or single */
};

struct ending_difference endings_compare(const struct runs *runs, enum ending_rule rule);

/* The endings of some runs, each with how many had it, in order of appearance. */
struct ending_tally {
    const char *ending; /* NULL for runs whose end is not recorded */
    size_t runs;
};

/* The caller frees the pool. */
struct pool endings_tally(const run_list *runs);

/* Adds "ended with exit 0", or "ended with exit 0 (4 runs), signal SIGSEGV (1 run)". */
void endings_describe(struct buffer *out, const run_list *runs);
