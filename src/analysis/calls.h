/* Pairs entries with exits, thread by thread, into calls that always nest. */
#pragma once

#include "model/copier.h"

/* A thread keeps its identity when it changes its name. Hashed as bytes. */
struct thread_key {
    uint64_t pid, tid;
};

static inline struct thread_key thread_key_of(const struct thread *thread) {
    return thread ? (struct thread_key){thread->pid, thread->tid}
                  : (struct thread_key){UNKNOWN, UNKNOWN};
}

struct call {
    const struct stack *stack; /* with all the calls that it is made from */
    uint64_t start_ns;
    uint32_t depth;
};

struct call_lane {
    struct thread_key key;
    const struct thread *thread;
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

/* Set the first three members. Stacks and threads are interned in the copier's tables. */
struct call_tracker {
    const struct call_handlers *handlers;
    void *context;
    struct copier *copier;
    struct pool lanes;
};

/* Takes an entry or an exit. */
void calls_take(struct call_tracker *tracker, const struct event *event);

/* Closes the calls that are still open, at their thread's last event. */
void calls_finish(struct call_tracker *tracker);

void calls_free(struct call_tracker *tracker);
