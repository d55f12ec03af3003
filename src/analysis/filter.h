/* Keeps the part of a trace that the user asked about. Findings and loads always pass. */
#pragma once

#include "base/error.h"
#include "model/address_space.h"
#include "model/batch.h"
#include "model/stack_map.h"

typedef VECTOR(const char *) word_list;

struct time_bound {
    bool given;
    bool relative; /* to the first timed event that is not a load */
    uint64_t ns;
};

/* Zeroed options keep everything. A pattern is a name, or a glob. */
struct filter_options {
    word_list threads; /* any of these: ids, or patterns for threads or processes */
    const char *function;
    struct time_bound since, until;
    bool no_idle;
    bool thread_roots;
};

struct filter {
    const struct filter_options *options;
    bool active, has_clock, has_untimed;
    struct interval window;
    struct batch *batch;
    struct memo verdicts;
    struct stack_map matches;
    struct pool callers, names; /* the calls that are open in each thread */
    VECTOR(struct event) events;
    VECTOR(const struct frame *) frames;
    struct buffer scratch;
};

void filter_open(struct filter *filter, const struct filter_options *options);

/* Timed samples outside this are dropped. It is all time until a relative bound is known. */
struct interval filter_window(const struct filter *filter);

void filter_apply(struct filter *filter, struct batch *batch);

/* Fails if a time range was asked of a trace that has no clock. */
bool filter_finish(const struct filter *filter, const char *input, tracemill_error *error);

void filter_free(struct filter *filter);

/* Whether a sample is of a system's idle thread, or of a thread blocked in a known wait. */
bool sample_is_idle(const struct detail *sample);
