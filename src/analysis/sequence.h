/* The calls and steps of two runs, compared thread by thread until they part. */
#pragma once

#include "analysis/calls.h"
#include "base/error.h"
#include "io/spool.h"

enum side { BEFORE, AFTER, SIDES };

/* A zeroed sequence is empty. Its events wait in a spool, so runs of any length compare. */
struct sequence {
    struct pool threads; /* in order of first appearance, which is how two runs' are matched */
    struct spool spool;
    uint64_t events;
    bool was_cut; /* its recording stopped early, so it may end anywhere */
    struct buffer scratch;
};

void sequence_add(struct sequence *sequence, const struct batch *batch);
void sequence_free(struct sequence *sequence);

/* An event as it is compared. Its spans point into the divergence that holds it. */
struct compared_event {
    bool present; /* false if the thread had ended */
    unsigned type;
    uint64_t order; /* among all of its run's */
    uint64_t address;
    struct span function, text;
    bool has_values;
    struct span values; /* each a varint length and its bytes */
};

struct register_difference {
    struct span name;
    struct span values[SIDES]; /* empty if not known */
};

struct divergence {
    bool found;
    const char *cause; /* "flow", "values" or "length" */
    struct span thread;
    uint64_t index; /* in that thread, from 1 */
    struct compared_event events[SIDES];
    VECTOR(struct register_difference) registers;
    struct arena arena;
};

/* With `ignore_values`, only the flow of control counts. */
bool sequences_compare(struct sequence *const sequences[SIDES], bool ignore_values,
                       struct divergence *divergence, tracemill_error *error);

/* The bits in which a register differs. False unless both values are known numbers. */
bool register_difference_bits(const struct register_difference *difference, uint64_t *bits);

void divergence_free(struct divergence *divergence);
