/* A trace reduced to totals: how much each stack of each thread accounts for. */
#pragma once

#include "analysis/calls.h"
#include "io/spool.h"
#include "model/batch.h"

/* What shares are shares of: the first of these that the trace has. */
enum measure { MEASURE_SAMPLES, MEASURE_CALL_TIME, MEASURE_STEPS, MEASURES };

struct profile_row {
    struct row_key {
        const struct thread *thread;
        const struct stack *stack; /* never NULL */
    } key;
    uint64_t amounts[MEASURES]; /* call time is that of the innermost call itself */
    uint64_t sampled_ns;

    /* Of the calls that had this stack. */
    uint64_t calls, calls_ns, longest_ns;
    uint64_t off_cpu_ns; /* the part of its own time in which its thread was scheduled out */
};

/* A stretch of time in which one row's stack was running. */
struct stretch {
    struct profile_row *row;
    enum measure measure;
    uint64_t start_ns; /* or UNKNOWN */
    uint64_t duration_ns, amount;
};

/* The scheduler took a thread off the CPU, or put it back. */
struct switch_mark {
    uint64_t tid, time_ns;
    bool out;
};

/* A zeroed profile is empty. Set `copier.names_only` and `keeps_order` before adding to it. */
struct profile {
    struct copier copier;
    bool keeps_order; /* of samples and steps too, for profile_replay() */
    struct pool rows;
    bool has[MEASURES];
    bool lacks_period; /* some sample stands for an unknown time */

    /* Set by profile_finish(). */
    enum measure measure;
    uint64_t total;

    struct memo known;
    struct memo unposted; /* counts not yet added to their rows: small enough to stay in cache */
    struct call_tracker calls;
    struct spool stretches;
    struct buffer packed;
    uint64_t packed_clock;
    VECTOR(struct switch_mark) switches;
};

void profile_add(struct profile *profile, const struct batch *batch);
bool profile_finish(struct profile *profile, tracemill_error *error);

/* Visits the stretches in the order of the trace. */
bool profile_replay(struct profile *profile, void (*visit)(void *context, const struct stretch *),
                    void *context, tracemill_error *error);

static inline struct profile_row *profile_row_at(const struct profile *profile, size_t index) {
    return pool_at(&profile->rows, index + 1);
}

static inline size_t profile_row_count(const struct profile *profile) {
    return pool_count(&profile->rows);
}

static inline uint64_t profile_weight(const struct profile *profile,
                                      const struct profile_row *row) {
    return row->amounts[profile->measure];
}

/* Whether a row has a place in a table of the profile's measure. A call may take no time. */
static inline bool profile_shows(const struct profile *profile, const struct profile_row *row) {
    return profile_weight(profile, row) || (profile->measure == MEASURE_CALL_TIME && row->calls);
}

/* Whether every weight stands for a known time. */
static inline bool profile_has_time(const struct profile *profile) {
    return profile->measure == MEASURE_CALL_TIME ||
           (profile->has[MEASURE_SAMPLES] && !profile->lacks_period);
}

/* "samples", "nanoseconds" or "steps". */
const char *measure_unit(enum measure measure);

void profile_free(struct profile *profile);
