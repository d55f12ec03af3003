/*
 * The events of a batch that later text may still change: it may say whose they are, repeat them,
 * or show who holds the lock that they wait for.
 */
#pragma once

#include "model/source.h"
#include "readers/stacks/known_threads.h"

enum held_kind {
    HELD_BACKTRACE,
    HELD_LONE_FRAME, /* which may be a whole backtrace, or shown */
    HELD_SHOWN,      /* printed outside any backtrace: on opening a core, or after `up` */
    HELD_LISTED,     /* stands for its thread, unless that has another sample */
    HELD_SIGNAL,
    HELD_FATAL_SIGNAL,
};

struct held_event {
    size_t event;         /* its place in the batch. A count of 0 marks it as dropped */
    uint64_t level, line; /* of its first frame */
    uint64_t number;      /* the debugger's for its thread, or UNKNOWN */
    uint32_t stop;        /* the program has not run between events that share this */
    uint32_t selection;   /* from 1, if it is of the selected thread; likewise */
    enum held_kind kind;
    bool lacks_tid, is_debuggers;
};

/* Zeroed events are none. */
struct held_events {
    VECTOR(struct held_event) events;
    uint32_t stop;
    struct known_threads threads;
    struct pool lock_holders;
    bool has_asides, has_fatal_signal;
};

/* Adds the event to the batch, in that thread. The places and the stop are filled in here. */
void held_add(struct held_events *held, struct reader *reader, struct detail *detail,
              const struct target_id *thread, struct held_event event);

/* Says which thread the latest events of a selection were of. */
void held_identify(struct held_events *held, struct reader *reader, uint32_t selection,
                   const struct target_id *thread);

/* `object` is interned, and is what the waiters' samples wait for. */
void held_note_lock(struct held_events *held, const char *object, uint64_t holder);

/* Makes them final. Call it before the batch ends, and then held_remove_dropped(). */
void held_settle(struct held_events *held, struct reader *reader);
void held_remove_dropped(struct batch *batch);

void held_free(struct held_events *held);

static inline struct event *held_in_batch(const struct held_event *event, struct batch *batch) {
    return &batch->events.items[event->event];
}

static inline uint64_t held_tid(const struct held_event *event, struct batch *batch) {
    const struct thread *thread = held_in_batch(event, batch)->detail->thread;
    return thread ? thread->tid : UNKNOWN;
}
