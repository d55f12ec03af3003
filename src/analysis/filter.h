/* Keeps the part of a trace that the user asked about, and cuts its findings to match. */
#pragma once

#include "analysis/holds.h"
#include "analysis/idle.h"
#include "base/error.h"
#include "model/batch.h"
#include "model/roster.h"

struct time_bound {
    bool given;
    bool relative; /* to its input's first timed event that is not a load */
    uint64_t ns;
};

/* Zeroed options keep everything. A pattern is a name, or a glob. */
struct filter_options {
    word_list threads; /* any of these: ids, or patterns for threads or processes */
    const char *function;
    word_list excluded;
    bool has_cpu;
    uint64_t cpu;
    struct time_bound since, until;
    bool crashed;
    bool no_idle;
    struct idle_rules idle_rules;
    bool thread_roots;
};

void filter_options_free(struct filter_options *options);

/* The samples that were dropped as idle in one function. Its name is the key. */
struct idle_tally {
    const char *place;
    uint64_t samples;
};

/* What came and went, within the range of time. */
struct filter_tally {
    uint64_t events_seen, events_kept;
    uint64_t samples_seen;   /* of the wanted threads and CPU */
    uint64_t samples_judged; /* of those, with the wanted functions */
    uint64_t samples_idle;
    bool has_seen_cpu, has_seen_wanted_cpu, has_seen_crash;
    struct pool idle_names, idle_places;
};

struct filter {
    const struct filter_options *options;
    bool active, has_clock, has_untimed;
    struct roster roster;
    struct cache surveyed;
    struct memo namings;         /* for each member of the roster */
    struct pool wanted_programs; /* a member, and a process that it had a wanted name in */
    struct memo wanted_threads;  /* how many each input has, */
    size_t counted_threads;      /* among this many of the roster's keys */
    struct holds holds;
    struct dump_clock survey_clock, clock;
    struct cache as_holder;

    /* Of the input being filtered. */
    uint32_t input;
    struct interval window;
    bool knows_window;
    struct pool callers;  /* the calls that are open in each thread */
    struct tables held;   /* their frames */
    struct batch waiting; /* findings that came before the window was known */

    struct batch *batch;
    struct cache verdicts;
    struct stack_matcher wanted, excluded;
    struct idleness idleness;
    struct filter_tally tally;
    VECTOR(struct event) events;
    struct cache rooted;
    VECTOR(struct rooted_stack *) path;
    struct buffer scratch;
};

void filter_open(struct filter *filter, const struct filter_options *options);

/*
 * A thread goes by its last name, and is known as a holder from the samples of others. So the
 * filter may have to see an input once before it filters it.
 */
static inline bool filter_needs_survey(const struct filter *filter, bool may_name_holders) {
    return filter->options->threads.count || filter->options->thread_roots ||
           (filter->options->no_idle && may_name_holders);
}

void filter_survey(struct filter *filter, const struct batch *batch);

/* Whether the window holds only for the input being filtered. */
static inline bool filter_is_relative(const struct filter *filter) {
    return filter->options->since.relative || filter->options->until.relative;
}

void filter_apply(struct filter *filter, struct batch *batch, bool ends_file);

/* Fails if a time range was asked of a trace that has no clock. */
bool filter_finish(const struct filter *filter, const char *input, tracemill_error *error);

void filter_free(struct filter *filter);

/* Whether any thread so far has fitted a pattern. */
bool filter_has_met_thread(const struct filter *filter, const char *pattern);
