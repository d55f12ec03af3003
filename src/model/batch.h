/* A trace flows from reader to writer in batches, each valid until the next is read. */
#pragma once

#include "model/finding.h"
#include "model/tables.h"

/* Readers end a batch at about this many items, so that it stays in cache. */
enum { BATCH_ITEMS = 1024 };

/* Keys of notes: facts about the whole trace. A later note replaces an earlier one. */
#define NOTE_SOURCE_FORMAT "source_format"
#define NOTE_SOURCE_VERSION "source_version"
#define NOTE_COMMAND "command"
#define NOTE_ENDED "ended" /* "exit 0", "signal SIGSEGV" */

struct named_bytes {
    struct span name, bytes;
};

struct batch {
    struct tables *tables;
    VECTOR(struct event) events;
    VECTOR(struct finding) findings;
    VECTOR(struct named_bytes) attachments; /* each continues any earlier one of its name */
    VECTOR(struct named_bytes) notes;
    struct arena arena; /* holds what the last three point to */
    size_t attached_bytes;
};

/* A NULL detail, from a failed allocation, adds nothing. */
static inline void batch_add_event(struct batch *batch, const struct detail *detail,
                                   uint64_t time_ns, uint64_t count) {
    if (detail)
        VECTOR_PUSH(&batch->events, (struct event){time_ns, count, detail, pool_id(detail)});
}

/* Interns the detail, and adds one occurrence. */
static inline void batch_add(struct batch *batch, const struct detail *detail, uint64_t time_ns) {
    batch_add_event(batch, tables_detail(batch->tables, detail), time_ns, 1);
}

/* These copy what they are given. */
void batch_add_finding(struct batch *batch, const struct finding *finding);
void batch_attach(struct batch *batch, struct span name, struct span bytes);
void batch_note(struct batch *batch, struct span key, struct span value);

static inline bool batch_is_full(const struct batch *batch) {
    return batch->events.count + batch->findings.count + batch->attachments.count >= BATCH_ITEMS ||
           batch->attached_bytes >= MIB;
}

void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);
