/*
 * The vocabulary between readers and everything else.
 *
 * An event is a time, a count, any measured values, and a pointer to its detail: all else that is
 * known of it. Details, and all that they point to, are interned in `struct tables`. So equal
 * things are as a rule the same pointer, and a consumer works on each distinct detail once.
 */
#pragma once

#include "base/limits.h"
#include "base/pool.h"
#include "base/units.h"
#include "tracemill/tracemill.h"

#define UNKNOWN TRACEMILL_UNKNOWN

/* The name of the frame between a signal handler and the code that it interrupted. */
#define SIGNAL_FRAME "<signal handler called>"

/* The label of a sample that was somewhere in that many bytes around its address. */
#define LABEL_BIN_BYTES "bin_bytes"

enum { CODE_BYTES = 16, EVENT_TYPES = TRACEMILL_EXEC + 1, WAIT_KINDS = TRACEMILL_WAIT_OTHER + 1 };

enum mapping_flag {
    MAPPING_HAS_ADDRESS = 1,
    MAPPING_HAS_SIZE = 2,
    MAPPING_HAS_OFFSET = 4,
    MAPPING_IS_IMAGE = 8, /* it starts where the whole file does, not only its code */
    MAPPING_FLAGS = 15,
};

enum frame_flag {
    FRAME_HAS_ADDRESS = 1,
    FRAME_RESOLVED = 2,    /* named from a symbol file, so another may name it anew */
    FRAME_INLINED = 4,     /* part of the frame after it, and at that one's address */
    FRAME_GUESSED = 8,     /* added from the link register */
    FRAME_THREAD = 16,     /* no code: stands for the thread, at the root */
    FRAME_HAS_OFFSET = 32, /* in place of an address */
    /* Its line may be that of a call that was inlined into it, as a debugger's may. */
    FRAME_LOOSE_LINE = 64,
    FRAME_STRAY = 128, /* see frame_is_stray() */
    FRAME_FLAGS = 255,
};

enum detail_flag {
    DETAIL_HAS_CPU = 1,
    DETAIL_HAS_CODE = 2, /* and the checksum */
    DETAIL_HAS_LINK = 4,
    DETAIL_HAS_DEPTH = 8,
    DETAIL_DOUBTFUL = 16, /* a loss earlier in its stream may have made the address wrong */
    DETAIL_PARTIAL = 32,  /* the source shows that some frames are lacking */
    DETAIL_RUNNING = 64,
    DETAIL_WAITING = 128,
    DETAIL_CRASHED = 256,   /* its thread took the fatal signal */
    DETAIL_QUEUED = 512,    /* with DETAIL_RUNNING: it is ready to run, but has no processor */
    DETAIL_HAS_WAIT = 1024, /* see detail_set_wait() */
    DETAIL_HOLDER = 2048,   /* a filter saw another thread wait for this one. It is not stored */
    DETAIL_STATES = DETAIL_RUNNING | DETAIL_WAITING,
};

/* An interned list of strings. NULL differs from an empty list. */
typedef const char *const *text_list;

/* These are hashed as bytes, so they must have no padding. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/* A thread under the names that it had at one time. model/roster.h sees through renaming. */
struct thread {
    uint64_t pid, tid; /* or UNKNOWN */
    const char *process, *name;
};

struct module {
    const char *path, *name; /* the name is the last part of the path */
    const char *build_id;    /* in lower-case hex, or NULL */
};

/* A module, and as much as is known of where it was. With no offset, the address is its code's. */
struct mapping {
    uint64_t address, size, offset;
    const struct module *module;
    uintptr_t flags;
};

struct frame {
    union {
        uint64_t address;
        uint64_t
            offset; /* in its module's image; or in the file, if its mapping has only an offset */
    };
    const char *function, *file;
    const struct mapping *mapping;
    uint32_t line;    /* 0 if unknown */
    uint16_t homonym; /* from 1, which of its module's functions of this name; 0 if it has one */
    uint8_t flags;
    uint8_t unused[sizeof(void *) == 8 ? 1 : 5];
};

/* Stacks share their outer frames, so together they form a tree. NULL is the empty stack. */
struct stack {
    const struct frame *frame;
    const struct stack *caller;
    size_t depth;
};

#pragma GCC diagnostic pop

/* What a waiting thread waits for. */
struct wait {
    const char *object; /* an interned string, or NULL */
    uint64_t holder;    /* the tid of the thread that holds the object, or UNKNOWN */
    tracemill_wait_kind kind;
};

/* Only the part for its type is set. tables_detail() clears the rest, and any padding. */
struct detail {
    uint64_t period_ns; /* the time that a sample stands for, or 0 if unknown */
    uint32_t cpu;
    uint16_t type, flags;
    const struct thread *thread; /* for a load, a fork or an exec, it tells the process */
    const struct stack *stack;   /* one frame, except in a sample */
    text_list quantities;        /* a name and a unit for each of the event's values */
    text_list labels;            /* key, value, key, value */
    union {
        struct {
            uint64_t link; /* the link register */
            union {        /* code is sampled only as it runs */
                struct {
                    uint32_t checksum;
                    uint8_t code[CODE_BYTES];
                };
                struct wait wait;
            };
        } sample;
        struct { /* an entry, an exit or a mark */
            text_list arguments;
            const char *result;
            uint32_t depth;
        } call;
        struct {
            const char *instruction;
            text_list changed; /* register, value, register, value */
        } step;
        const struct mapping *mapping; /* of a load or an unload */
        const char *signal;
        const char *subject; /* of a counter, which has one quantity */
        uint64_t parent_pid; /* of a fork */
    };
};

/* From `from` up to, but not including, `to`. */
struct interval {
    uint64_t from, to;
};

#define ALL_TIME ((struct interval){0, UNKNOWN})

struct event {
    uint64_t time_ns; /* of the first occurrence, or UNKNOWN */
    uint64_t count;   /* of occurrences, detail->period_ns apart, each with the same values */
    const struct detail *detail;
    uint32_t detail_id;   /* its pool_id(), here so that a hot loop need not touch the detail */
    uint32_t first_value; /* its place among the batch's values */
};

static inline const char *event_type_name(unsigned type) {
    static const char *const names[EVENT_TYPES] = {"sample",  "load", "unload", "entry",
                                                   "exit",    "mark", "step",   "signal",
                                                   "counter", "fork", "exec"};
    return names[type];
}

static inline bool is_load_or_unload(const struct detail *detail) {
    return detail->type == TRACEMILL_LOAD || detail->type == TRACEMILL_UNLOAD;
}

/* Whether it changes what a process has mapped. */
static inline bool is_process_change(const struct detail *detail) {
    return is_load_or_unload(detail) || detail->type == TRACEMILL_FORK ||
           detail->type == TRACEMILL_EXEC;
}

static inline bool is_entry_or_exit(const struct detail *detail) {
    return detail->type == TRACEMILL_ENTRY || detail->type == TRACEMILL_EXIT;
}

static inline bool is_call_or_mark(const struct detail *detail) {
    return is_entry_or_exit(detail) || detail->type == TRACEMILL_MARK;
}

/* The flags that mean something for a type. */
static inline uint16_t detail_flags_for(unsigned type) {
    bool has_depth = type == TRACEMILL_ENTRY || type == TRACEMILL_EXIT || type == TRACEMILL_MARK;
    return type == TRACEMILL_SAMPLE ? (uint16_t)~DETAIL_HAS_DEPTH
                                    : DETAIL_HAS_CPU | (has_depth ? DETAIL_HAS_DEPTH : 0) |
                                          (type == TRACEMILL_MARK ? DETAIL_STATES : 0);
}

/* "running", "waiting" or NULL. */
static inline const char *detail_state(const struct detail *detail) {
    return detail->flags & DETAIL_RUNNING   ? "running"
           : detail->flags & DETAIL_WAITING ? "waiting"
                                            : NULL;
}

/* NULL unless it is a sample that says what its thread waits for. */
static inline const struct wait *detail_wait(const struct detail *detail) {
    return detail->flags & DETAIL_HAS_WAIT ? &detail->sample.wait : NULL;
}

/* Makes a sample one of a thread that waits for this. An unknown kind changes nothing. */
void detail_set_wait(struct detail *sample, tracemill_wait_kind kind, const char *object,
                     uint64_t holder);

/* "lock", "sleep" and so on, or NULL for TRACEMILL_WAIT_UNKNOWN. */
const char *wait_kind_name(tracemill_wait_kind kind);

/* Whether a sample's thread is known to have had no processor. */
static inline bool is_off_cpu(const struct detail *sample) {
    return sample->flags & (DETAIL_WAITING | DETAIL_QUEUED);
}

/* A mark with a state: the scheduler took its thread off the CPU, or put it back. */
static inline bool is_context_switch(const struct detail *detail) {
    return detail->type == TRACEMILL_MARK && detail->flags & DETAIL_STATES;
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

static inline size_t list_count(text_list list) {
    return pool_key_size(list) / sizeof *list;
}

static inline size_t value_count(const struct detail *detail) {
    return list_count(detail->quantities) / 2;
}

static inline const char *value_name(const struct detail *detail, size_t index) {
    return detail->quantities[2 * index];
}

/* NULL if it has none. */
static inline const char *value_unit(const struct detail *detail, size_t index) {
    return *detail->quantities[2 * index + 1] ? detail->quantities[2 * index + 1] : NULL;
}

static inline uint64_t pid_of(const struct detail *detail) {
    return detail->thread ? detail->thread->pid : UNKNOWN;
}

/* Each of these takes NULL, and gives it for what is not known. */
static inline const struct module *frame_module(const struct frame *frame) {
    return frame && frame->mapping ? frame->mapping->module : NULL;
}

static inline const char *frame_module_name(const struct frame *frame) {
    return frame_module(frame) ? frame_module(frame)->name : NULL;
}

/*
 * A supposed caller at an address where its source knows that no code was. It is whatever lay in
 * the place of a frame pointer, so all such frames count as one function.
 */
static inline bool frame_is_stray(const struct frame *frame) {
    return frame->flags & FRAME_STRAY && !frame->function && !frame->mapping;
}

/* Where a frame is in its module: in the file if that is known, and else from its load address. */
bool frame_module_offset(const struct frame *frame, uint64_t *offset);

/* For outputs that have one place for every type's text: a path, a result, a name and so on. */
const char *detail_text(const struct detail *detail);

/* Likewise, a call's arguments or the registers that a step changed. */
text_list detail_list(const struct detail *detail);

/* The reverse of those two, for all but loads and unloads. A type ignores what it cannot hold. */
void detail_set_texts(struct detail *detail, const char *text, text_list list);
