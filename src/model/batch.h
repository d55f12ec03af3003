/* A trace flows from reader to writer in batches, each valid until the next is read. */
#pragma once

#include "base/invariant.h"
#include "model/finding.h"
#include "model/tables.h"

/* Readers end a batch at about this many items, so that it stays in cache. */
enum { BATCH_ITEMS = 1024 };

/* Keys of notes: facts about a whole input. A later note replaces an earlier one. */
#define NOTE_NAME "name" /* only if the trace has several inputs */
#define NOTE_SOURCE_FORMAT "source_format"
#define NOTE_SOURCE_VERSION "source_version"
#define NOTE_COMMAND "command"
#define NOTE_ENDED "ended"                 /* "exit 0", "signal SIGSEGV" */
#define NOTE_DEFAULT_VALUE "default_value" /* what samples weigh by, if not by their first */
/* Starts the key of a note that says that the label with the rest for its key is a number. */
#define NOTE_NUMERIC_LABEL "numeric_label."
/* Starts the key of a doubt that is no fault, for the user to hear. */
#define NOTE_REMARK "remark."

struct named_bytes {
    struct span name, bytes;
};

struct batch {
    struct tables *tables;
    uint32_t input; /* that all of it is from. Inputs come in turn, numbered from 0 */
    VECTOR(struct event) events;
    VECTOR(int64_t) values;
    VECTOR(struct finding) findings;
    VECTOR(struct named_bytes) attachments; /* each continues any earlier one of its name */
    VECTOR(struct named_bytes) notes;
    struct arena arena; /* holds what the last three point to */
    size_t attached_bytes;
};

/* Adds an event under another detail, or a new one. A NULL detail, for want of memory, adds none.
 */
static inline void batch_add_as(struct batch *batch, const struct detail *detail,
                                struct event event) {
    INVARIANT(!pool_id(detail) || pool_at(&batch->tables->details, pool_id(detail)) == detail);
    event.detail = detail;
    event.detail_id = pool_id(detail);
    if (detail)
        VECTOR_PUSH(&batch->events, event);
}

/* For a detail that has no quantities. */
static inline void batch_add_event(struct batch *batch, const struct detail *detail,
                                   uint64_t time_ns, uint64_t count) {
    batch_add_as(batch, detail, (struct event){.time_ns = time_ns, .count = count});
}

/* For one that has: there is a value for each. */
void batch_add_measured(struct batch *batch, const struct detail *detail, uint64_t time_ns,
                        uint64_t count, const int64_t *values);

static inline int64_t batch_value(const struct batch *batch, const struct event *event,
                                  size_t index) {
    INVARIANT(event->first_value + index < batch->values.count);
    return batch->values.items[event->first_value + index];
}

/*
 * A copy of the detail that is in no table, and lasts as long as the batch. Its number is 0, so
 * nothing can be remembered of it. It may be made only where the hints say `used_once`.
 */
const struct detail *batch_own_detail(struct batch *batch, const struct detail *detail);

/* Interns the detail, and adds one occurrence. */
static inline void batch_add(struct batch *batch, const struct detail *detail, uint64_t time_ns) {
    batch_add_event(batch, tables_detail(batch->tables, detail), time_ns, 1);
}

/* Gives an event of the batch another detail, with the same quantities. */
static inline void batch_change_detail(struct batch *batch, struct event *event,
                                       const struct detail *detail) {
    const struct detail *interned = tables_detail(batch->tables, detail);
    event->detail = interned ? interned : event->detail;
    event->detail_id = pool_id(event->detail);
}

/* These copy what they are given. */
void batch_add_finding(struct batch *batch, const struct finding *finding);
void batch_attach(struct batch *batch, struct span name, struct span bytes);
void batch_note(struct batch *batch, struct span key, struct span value);

/* Says that in this input, labels with that key are numbers, as in "320" or "320 bytes". */
void batch_note_numeric_label(struct batch *batch, struct span key);

static inline bool batch_is_full(const struct batch *batch) {
    return batch->events.count + batch->findings.count + batch->attachments.count >= BATCH_ITEMS ||
           batch->attached_bytes >= MIB;
}

/* The value of the batch's last note with that key. False if it has none. */
bool batch_find_note(const struct batch *batch, const char *key, struct span *value);

static inline bool batch_is_empty(const struct batch *batch) {
    return !batch->events.count && !batch->findings.count && !batch->attachments.count &&
           !batch->notes.count;
}

void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);
