/* What the sampler has seen, on its way to the writer, a page at a time. */
#pragma once

#include <pthread.h>

#include "live/native/code_map.h"
#include "model/finding.h"
#include "unwind/unwind.h"

enum { THREAD_NAME_BYTES = 16 };

struct identity {
    pid_t pid, tid; /* the tid is 0 for what concerns a whole process */
    const char *process;
    char name[THREAD_NAME_BYTES];
};

/* After the types of events. */
enum { ENTRY_GAP = EVENT_TYPES, ENTRY_ENDING, ENTRY_WARNING };

struct entry_wait {
    tracemill_wait_kind kind;
    pid_t holder; /* or 0 */
    struct span object;
};

struct entry {
    uint64_t time_ns;
    uint64_t count; /* of ticks in a row, for a sample or a gap */
    uint32_t order;
    uint16_t type, flags;
    struct identity who;
    union {
        struct {
            const struct unwound_frame *frames; /* innermost first */
            size_t depth;                       /* 0 for some place in the kernel */
            size_t kernel_frames;
            bool is_on_demand;
            struct entry_wait wait;
        } sample;
        const char *cause; /* of a gap */
        const struct code *code;
        int number; /* the parent's pid, or a status from wait() */
        const char *warning;
    };
};

struct entry_page {
    VECTOR(struct entry) entries;
    struct arena arena;
    size_t bytes;
    struct entry_page *next;
};

struct entry_queue {
    struct entry_page open; /* the sampler's own, like the next */
    uint64_t flushed_ns;

    pthread_mutex_t lock; /* for all the rest */
    pthread_cond_t has_changed;
    struct entry_page *first, *last;
    size_t waiting_bytes;
    bool is_closed, is_refused;
};

#define EMPTY_ENTRY_QUEUE                                                                          \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .has_changed = PTHREAD_COND_INITIALIZER }

/* It copies a sample's frames and its object. */
void entry_queue_add(struct entry_queue *queue, struct entry entry);
void entry_queue_warn(struct entry_queue *queue, const char *format, ...) PRINTF_LIKE(2);

enum writer_state { WRITER_KEEPS_UP, WRITER_LAGS, WRITER_HAS_FAILED };

/* Hands over the open page. */
enum writer_state entry_queue_flush(struct entry_queue *queue);
void entry_queue_close(struct entry_queue *queue);

/* For the writer. It waits for a page, and gives NULL once the queue is closed and read. */
struct entry_page *entry_queue_take(struct entry_queue *queue);
void entry_queue_refuse(struct entry_queue *queue);
void entry_page_free(struct entry_page *page);
