/*
 * When each thread held something that another waited for. Only the waiter's sample says so, and it
 * may come before or after the holder's. So all of an input is added before anything is asked.
 */
#pragma once

#include "model/event.h"

/* Occurrences of a sample. The first is at `time_ns`, which may be UNKNOWN. */
struct sample_run {
    uint64_t input, tid;
    uint64_t time_ns, period_ns, count;
};

/* Samples with no time come from dumps. A dump has each thread once, so a repeat starts the next.
 */
struct dump_clock {
    struct pool threads;
    uint64_t input, current, next;
};

/* Gives a run that has no time the number of its dump for one. It must see each run, in order. */
struct sample_run dump_clock_place(struct dump_clock *clock, struct sample_run run);
void dump_clock_free(struct dump_clock *clock);

/* A time in the life of one thread. */
struct thread_span {
    uint64_t input, tid;
    struct interval time;
};

/* Of a run that has been placed. It is never empty. */
struct thread_span span_of_run(struct sample_run run);

/* Orders items whose first member is a span: by thread, and then by start. */
int thread_span_compare(const void *left, const void *right);

static inline bool spans_share_thread(const struct thread_span *a, const struct thread_span *b) {
    return a->input == b->input && a->tid == b->tid;
}

/* Of such items in that order, the place of the first that does not end before `key` starts. */
size_t thread_span_search(const void *items, size_t count, size_t item_size,
                          const struct thread_span *key);

/* Zeroed, they are none. */
struct holds {
    VECTOR(struct thread_span) spans;
    size_t settled; /* this many are in order, and do not touch */
};

/* For a waiter's run that has been placed. */
void holds_add(struct holds *holds, struct sample_run waiter, uint64_t holder);

/* How many of a placed run's first occurrences, at least one, are alike in `*is_holder`. */
uint64_t holds_split(struct holds *holds, struct sample_run run, bool *is_holder);

/* Drops the first occurrences of a placed run. */
static inline void run_advance(struct sample_run *run, uint64_t count) {
    run->time_ns += count * run->period_ns;
    run->count -= count;
}

void holds_free(struct holds *holds);
