/*
 * For viewers that draw tracks along a time axis. It gives each event a track and a time, and
 * pairs up calls; a format supplies the drawing. Its state starts with this.
 */
#pragma once

#include "analysis/calls.h"
#include "model/sink.h"

/* A trace with no clock is laid out in sample order, this far apart. */
#define ORDER_STEP_NS NS_PER_MS
#define ORDER_NOTICE "No clock: the axis is sample order, 1 ms for each sample"

struct track {
    struct track_key {
        const struct thread *thread; /* the roster's */
        uint32_t epoch;
        uint32_t lane; /* slices must nest, so a thread's samples on each CPU get their own */
    } key;
    const char *name, *process; /* as they were last described */
    uint32_t pid, tid;          /* the trace's own, unless they are unknown or taken */
    uint64_t order_ns;
};

struct timeline_style {
    bool samples_need_lanes;
    enum precision precision;
    void (*describe)(struct sink *, const struct track *);
    bool (*sample)(struct sink *, struct track *, const struct event *); /* always has a time */
    /* `detail` is the entry or the exit, and NULL for a call that had no exit. */
    void (*slice)(struct sink *, const struct track *, bool begins, uint64_t time_ns,
                  struct span name, const struct detail *detail);
    /* The track is NULL for what concerns the whole trace. */
    void (*instant)(struct sink *, const struct track *, uint64_t time_ns, struct span name,
                    struct span text);
    void (*counter)(struct sink *, uint64_t time_ns, struct span name, const char *unit,
                    int64_t value);
};

struct timeline {
    const struct timeline_style *style;
    struct sink *sink;
    struct stack_table stacks;
    struct roster roster;
    struct call_tracker calls;
    struct pool tracks, taken_ids, sum_names, sums;
    struct cache known;
    const struct batch *batch; /* the one being written */
    uint64_t latest_ns;

    /* An input whose clock starts over gets tracks of its own. */
    uint32_t epoch, timed_input;
    uint64_t furthest_ns;

    bool in_sample_order;
    struct buffer name, text;
};

void timeline_begin(struct sink *sink, const struct timeline_style *style);
bool timeline_write(struct sink *sink, const struct batch *batch);
void timeline_finish(struct sink *sink);
void timeline_release(struct timeline *timeline);
