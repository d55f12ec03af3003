/* Pairs entries with exits, thread by thread, into calls that always nest. */
#pragma once

#include "analysis/stack_table.h"
#include "model/roster.h"

/* Tells the threads of one input apart, where their names do not matter. Hashed as bytes. */
struct thread_ids {
    uint64_t pid, tid;
};

static inline struct thread_ids thread_ids_of(const struct thread *thread) {
    return thread ? (struct thread_ids){thread->pid, thread->tid}
                  : (struct thread_ids){UNKNOWN, UNKNOWN};
}

struct call {
    uint64_t number; /* from 1, in the order of the entries */
    uint64_t start_ns;
    uint64_t self_ns; /* so far */
    uint32_t stack;   /* with all the calls that it is made from */
    uint32_t depth;
};

struct call_lane {
    const struct thread *thread;
    uint32_t number; /* from 1; no other lane of the tracker ever has it */
    uint64_t now_ns; /* never runs backwards */
    VECTOR(struct call) open;
};

/* Any of these may be NULL. The lane's `now_ns` is the time of the entry, the exit, or the end. */
struct call_handlers {
    void (*enter)(void *context, const struct call_lane *, const struct call *,
                  const struct detail *entry);
    /* `exit` is NULL for a call that a later exit skipped, or that was open at the end. */
    void (*leave)(void *context, const struct call_lane *, const struct call *,
                  const struct detail *exit);
    /* The innermost call ran from `from_ns` until now, and called nothing. */
    void (*elapse)(void *context, const struct call_lane *, const struct call *, uint64_t from_ns);
};

/* Set the first four members. */
struct call_tracker {
    const struct call_handlers *handlers;
    void *context;
    struct stack_table *stacks;
    struct roster *roster;

    uint64_t entries;
    struct pool lanes;
    struct call_lane *last_lane;
    uint32_t lanes_numbered;
    uint32_t input;
};

/* Takes an entry or an exit. No call stays open from one input into the next. */
void calls_take(struct call_tracker *tracker, const struct batch *batch, const struct event *event);

/* Closes the calls that are still open, at their thread's last event. */
void calls_finish(struct call_tracker *tracker);

void calls_free(struct call_tracker *tracker);
