/*
 * The vocabulary between readers and everything else.
 *
 * An event is a time, a count, and a pointer to its detail: all else that is known of it. Details,
 * and the threads, stacks, frames and strings that they point to, are interned in `struct tables`.
 * So equal things are as a rule the same pointer, and a consumer works on each distinct detail
 * once.
 */
#pragma once

#include "base/limits.h"
#include "base/pool.h"
#include "base/units.h"
#include "tracemill/tracemill.h"

#define UNKNOWN TRACEMILL_UNKNOWN

/* The name of the frame between a signal handler and the code that it interrupted. */
#define SIGNAL_FRAME "<signal handler called>"

enum { CODE_BYTES = 16, EVENT_TYPES = TRACEMILL_SIGNAL + 1 };

enum frame_flag {
    FRAME_HAS_ADDRESS = 1,
    FRAME_RESOLVED = 2, /* named from a symbol file, so another may name it anew */
    FRAME_INLINED = 4,  /* added from debug information, at its caller's address */
    FRAME_GUESSED = 8,  /* added from the link register */
    FRAME_THREAD = 16,  /* no code: stands for the thread, at the root */
    FRAME_FLAGS = 31,
};

enum detail_flag {
    DETAIL_HAS_CPU = 1,
    DETAIL_HAS_CODE = 2, /* and the checksum */
    DETAIL_HAS_ADDRESS = 4,
    DETAIL_HAS_SIZE = 8,
    DETAIL_HAS_DEPTH = 16,
    DETAIL_DOUBTFUL = 32, /* a loss earlier in its stream may have made the address wrong */
    DETAIL_FLAGS = 63,
};

/* These are hashed as bytes, so they must have no padding. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

struct thread {
    uint64_t pid, tid; /* or UNKNOWN */
    const char *process, *name;
};

struct frame {
    uint64_t address;
    const char *function, *module, *file;
    uint32_t line; /* 0 if unknown */
    uint16_t flags;
    uint8_t unused[sizeof(void *) == 8 ? 2 : 6];
};

/* Stacks share their outer frames, so together they form a tree. NULL is the empty stack. */
struct stack {
    const struct frame *frame;
    const struct stack *caller;
    size_t depth;
};

struct detail {
    uint64_t period_ns; /* the time that a sample stands for, or 0 if unknown */
    uint32_t cpu;
    uint16_t type, flags;
    const struct thread *thread;
    const struct stack *stack; /* one frame, except in a sample */
    const char *text;          /* as in tracemill_event, like `values` */
    const char *const *values; /* NULL differs from an empty list */
    uint64_t address;          /* of a load or an unload; a sample's link register */
    uint64_t size;
    uint32_t depth, checksum;
    uint8_t code[CODE_BYTES];
};

#pragma GCC diagnostic pop

/* From `from` up to, but not including, `to`. */
struct interval {
    uint64_t from, to;
};

#define ALL_TIME ((struct interval){0, UNKNOWN})

struct event {
    uint64_t time_ns; /* of the first occurrence, or UNKNOWN */
    uint64_t count;   /* of occurrences, detail->period_ns apart */
    const struct detail *detail;
    uint32_t detail_id; /* its pool_id(), here so that a hot loop need not touch the detail */
};

static inline const char *event_type_name(unsigned type) {
    static const char *const names[EVENT_TYPES] = {"sample", "load", "unload", "entry",
                                                   "exit",   "mark", "step",   "signal"};
    return names[type];
}

static inline bool is_load_or_unload(const struct detail *detail) {
    return detail->type == TRACEMILL_LOAD || detail->type == TRACEMILL_UNLOAD;
}

static inline bool is_entry_or_exit(const struct detail *detail) {
    return detail->type == TRACEMILL_ENTRY || detail->type == TRACEMILL_EXIT;
}

/* When occurrence number `index`, from 0, happened. */
static inline uint64_t event_time_at(const struct event *event, uint64_t index) {
    return event->time_ns == UNKNOWN ? UNKNOWN : event->time_ns + index * event->detail->period_ns;
}

/* How many occurrences of a timed event come before `time_ns`. */
static inline uint64_t event_count_before(const struct event *event, uint64_t time_ns) {
    uint64_t period = event->detail->period_ns;
    if (time_ns <= event->time_ns)
        return 0;
    return period ? MIN(event->count, (time_ns - event->time_ns - 1) / period + 1) : event->count;
}

static inline size_t stack_depth(const struct stack *stack) {
    return stack ? stack->depth : 0;
}

static inline size_t value_count(const char *const *values) {
    return pool_key_size(values) / sizeof *values;
}
