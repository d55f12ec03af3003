/* What the tracer has seen, on its way to the scribe, a page at a time. */
#pragma once

#include <pthread.h>

#include "model/finding.h"
#include "record/native/images.h"

/* A mapping of code. It never changes, and lasts as long as the recording. */
struct code {
    uint64_t address, size, offset;
    const char *path, *build_id; /* the path is NULL for code that the program made itself */
    struct image *image;         /* or NULL */
    uint64_t bias;
};

enum place_kind { PLACE_INTERRUPTED, PLACE_RETURN, PLACE_SIGNAL_FRAME };

/* A frame. It is hashed and compared as bytes. */
struct place {
    uint64_t address;
    const struct code *code; /* or NULL */
    uint64_t kind;
};

enum { THREAD_NAME_BYTES = 16 };

struct identity {
    pid_t pid, tid; /* the tid is 0 for what concerns a whole process */
    const char *process;
    char name[THREAD_NAME_BYTES];
};

/* After the types of events. */
enum { ENTRY_GAP = EVENT_TYPES, ENTRY_ENDING, ENTRY_WARNING };

struct entry {
    uint64_t time_ns;
    uint64_t count; /* of ticks in a row, for a sample or a gap */
    uint32_t order;
    uint16_t type, flags;
    struct identity who;
    union {
        struct {
            const struct place *places; /* innermost first */
            size_t depth;
        } sample;
        struct {
            const char *cause;
            uint64_t threads;
        } gap;
        const struct code *code;
        int number; /* a signal, the parent's pid, or a status from wait() */
        const char *warning;
    };
};

struct page {
    VECTOR(struct entry) entries;
    struct arena arena;
    size_t bytes;
    struct page *next;
};

/* Where an entry is, for as long as its page is being written. A zeroed bookmark is nowhere. */
struct bookmark {
    uint64_t page;
    size_t index;
};

struct journal {
    struct page open; /* the tracer's own, like the next two */
    uint64_t pages_turned;
    uint64_t turned_ns;

    pthread_mutex_t lock; /* for all the rest */
    pthread_cond_t has_news;
    struct page *first, *last;
    size_t waiting_bytes;
    bool is_closed, is_refused;
};

#define EMPTY_JOURNAL                                                                              \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .has_news = PTHREAD_COND_INITIALIZER }

/* It copies a sample's places. */
struct bookmark journal_add(struct journal *journal, struct entry entry);
void journal_warn(struct journal *journal, const char *format, ...) PRINTF_LIKE(2);

/* NULL if its page has been turned. */
struct entry *journal_entry(struct journal *journal, struct bookmark bookmark);

enum scribe_state { SCRIBE_KEEPS_UP, SCRIBE_LAGS, SCRIBE_HAS_FAILED };

/* Hands over the open page. */
enum scribe_state journal_turn_page(struct journal *journal);
void journal_close(struct journal *journal);

/* For the scribe. It waits for a page, and gives NULL once the journal is closed and read. */
struct page *journal_take(struct journal *journal);
void journal_refuse(struct journal *journal);
void page_free(struct page *page);
