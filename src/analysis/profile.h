/* A trace reduced to totals: how much each stack of each thread accounts for. */
#pragma once

#include "analysis/calls.h"
#include "analysis/idle.h"
#include "base/json.h"
#include "base/warnings.h"
#include "io/spool.h"
#include "model/batch.h"

/* What shares are shares of. */
enum measure { MEASURE_SAMPLES, MEASURE_CALL_TIME, MEASURE_STEPS, MEASURES };

extern const char *const measure_nouns[MEASURES];

/* What each sample counts for. */
enum weighing { BY_COUNT, BY_TIME, BY_VALUE };

/* One of the things that samples measure. */
struct quantity {
    struct quantity_key {
        const char *name, *unit;
    } key;
    struct memo sums; /* an int64_t for each row */
};

struct profile_row {
    struct row_key {
        const struct thread *thread;
        const struct stack *stack; /* never NULL */
        text_list labels;          /* if the profile `keeps_labels` */
        uint32_t input;            /* these are 0 unless the profile `tells_states` */
        uint16_t is_idle, is_waiting;
    } key;
    uint64_t amounts[MEASURES]; /* call time is that of the innermost call itself */
    uint64_t sampled_ns;
    uint64_t weight; /* set by profile_finish() */

    /* Of the calls that had this stack. */
    uint64_t calls, calls_ns, longest_ns;
    uint64_t off_cpu_ns; /* the part of its own time in which its thread was scheduled out */
};

/* What some samples add up to, in a fifth of the memory of a row and its stack. */
struct sample_sum {
    uint64_t count, sampled_ns;
    int64_t value; /* of the counted quantity */
};

/* A stretch of time in which one row's stack was running. */
struct stretch {
    struct profile_row *row;
    enum measure measure;
    uint64_t start_ns; /* or UNKNOWN */
    uint64_t duration_ns, amount;
    uint64_t weight; /* its amount, as the profile weighs it */
};

/* The scheduler took a thread off the CPU, or put it back. */
struct switch_mark {
    uint64_t tid, time_ns;
    bool out;
};

/* A zeroed profile is empty. Set the first group of members as needed before adding to it. */
struct profile {
    struct copier copier;
    bool keeps_order;        /* of samples and steps too, for profile_replay() */
    const char *asked_value; /* a quantity, "samples", "time", "calls" or "steps"; or NULL */
    bool keeps_labels;
    bool tells_states; /* by `idleness` */
    struct idleness idleness;
    void (*on_call)(void *context, const struct profile_row *row, struct interval time);
    /* If set, samples share one row, and are added up in `sums` by the number that this gives. */
    uint32_t (*sum_number)(void *context, const struct batch *batch, const struct stack *stack);
    void *context;

    struct pool rows, quantities;
    struct memo sums;
    bool has[MEASURES];
    uint64_t period_ns;
    bool lacks_period, periods_differ;
    bool lacks_values;              /* some sample has none */
    const char *default_value;      /* as the source names it */
    const struct quantity *counted; /* what samples that have values weigh by */
    double squared_values;          /* their sum over the samples, like the next */
    double squared_periods;

    /* Set by profile_finish(). */
    enum measure measure;
    enum weighing weighing;
    uint64_t total, events[MEASURES];

    struct cache known, known_quantities;
    struct profile_row *summed_row;
    struct memo unposted; /* counts not yet added to their rows: small enough to stay in cache */
    struct call_tracker calls;
    struct spool stretches;
    struct buffer packed;
    uint64_t packed_clock;
    VECTOR(struct switch_mark) switches;
};

static inline void profile_tell_states(struct profile *profile, const struct idle_rules *rules) {
    profile->tells_states = true;
    idleness_open(&profile->idleness, rules);
}

void profile_add(struct profile *profile, const struct batch *batch);

/* For a profile that is made from others, not from events. It needs no finishing. */
void profile_add_weight(struct profile *profile, struct row_key key, uint64_t weight);

/* Fails if the trace lacks the value that was asked for. Says what the weights leave out. */
bool profile_finish(struct profile *profile, struct warnings *warnings, tracemill_error *error);

/* Its part in weighing.c. */
bool profile_weigh(struct profile *profile, struct warnings *warnings, tracemill_error *error);

/* Its parts in stretches.c. */
void profile_keep_stretch(struct profile *profile, struct stretch stretch);
void profile_take_mark(struct profile *profile, const struct event *event);
bool profile_add_off_cpu_time(struct profile *profile, tracemill_error *error);

/* For the owner of `sums`, who says how many of them were below 0. */
uint64_t profile_sum_weight(const struct profile *profile, const struct sample_sum *sum);
void profile_warn_of_negatives(const struct profile *profile, uint64_t stacks,
                               struct warnings *warnings);

/* Has a finished profile count its samples, in place of its calls or steps. */
void profile_weigh_samples(struct profile *profile);

/* Visits the stretches in the order of the trace. */
bool profile_replay(struct profile *profile, void (*visit)(void *context, const struct stretch *),
                    void *context, tracemill_error *error);

static inline struct profile_row *profile_row_at(const struct profile *profile, size_t index) {
    return pool_at(&profile->rows, index + 1);
}

static inline size_t profile_row_count(const struct profile *profile) {
    return pool_count(&profile->rows);
}

static inline int64_t profile_sum(const struct quantity *quantity, const struct profile_row *row) {
    bool has_sum = pool_id(row) < MEMO_COUNT(&quantity->sums, int64_t);
    return has_sum ? ((const int64_t *)(const void *)quantity->sums.values)[pool_id(row)] : 0;
}

/* Whether a row has a place in a table of the profile's measure. A call may take no time. */
static inline bool profile_shows(const struct profile *profile, const struct profile_row *row) {
    return row->weight || (profile->measure == MEASURE_CALL_TIME && row->calls);
}

/* Whether every weight stands for a known time. */
static inline bool profile_has_time(const struct profile *profile) {
    return profile->measure == MEASURE_CALL_TIME ||
           (profile->measure == MEASURE_SAMPLES && profile->has[MEASURE_SAMPLES] &&
            !profile->lacks_period);
}

/* Whether the weights are nanoseconds. */
static inline bool profile_weighs_time(const struct profile *profile) {
    return profile->measure == MEASURE_CALL_TIME || profile->weighing == BY_TIME;
}

/* "samples", "nanoseconds", "steps", or the unit of a value, and failing that its name. */
const char *profile_unit(const struct profile *profile);

/* Adds the JSON members that say what the weights are, and their total. */
void json_weights(struct json *json, const struct profile *profile, uint64_t total);

/* How many samples of equal weight would say as much as the profile's do. */
double profile_effective_samples(const struct profile *profile);

void profile_free(struct profile *profile);
