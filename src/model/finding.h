/* What is missing from a trace or damaged in it, and where. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

enum finding_kind {
    FINDING_GAP,
    FINDING_BACKWARDS,
    FINDING_TRUNCATED,
    FINDING_CORRUPT,
    FINDING_ORPHAN_REPEAT,
    FINDING_OVERLAP,
    FINDING_MISMATCH,
    FINDING_UNBALANCED,
    FINDING_OTHER, /* of a kind that a later release stored */
    FINDING_UNFINISHED,
    FINDING_KINDS,
};

enum place_unit { PLACE_OFFSET, PLACE_LINE, PLACE_NONE };

/* A sample beside a fault. */
struct neighbour {
    bool known, has_checksum;
    uint32_t address, checksum;
    uint64_t tick;
};

struct finding {
    enum finding_kind kind;
    enum place_unit unit;
    uint64_t place;
    uint64_t missing;
    bool links_only; /* the samples are there, and lack only their link register */
    bool inherited;  /* found when a .tmill file was made, not in the file itself */

    /* What it concerns, by which a filter cuts it. Unless these are known, that is everything. */
    bool has_time, has_thread;
    uint64_t time_ns,
        duration_ns;    /* the duration is 0 for a moment, and UNKNOWN for all the rest */
    uint64_t period_ns; /* at which the missing samples were due, or 0 */
    uint64_t pid, tid;

    struct neighbour before, after;
    struct span message;
    struct span input; /* empty unless there were several */
    struct span bytes; /* around the place; kept for the first findings only */
    uint64_t bytes_offset;
};

const char *finding_kind_name(enum finding_kind kind);

/* A copy whose texts are in the arena. */
struct finding finding_keep(const struct finding *finding, struct arena *arena);

static inline struct finding finding_during(struct finding finding, uint64_t time_ns,
                                            uint64_t duration_ns) {
    finding.has_time = time_ns != UNKNOWN;
    finding.time_ns = time_ns;
    finding.duration_ns = duration_ns;
    return finding;
}

/* The thread may be NULL. */
static inline struct finding finding_in_thread(struct finding finding,
                                               const struct thread *thread) {
    finding.has_thread = thread && thread->tid != UNKNOWN;
    finding.pid = thread ? thread->pid : UNKNOWN;
    finding.tid = thread ? thread->tid : UNKNOWN;
    return finding;
}

/* Whether it has a known start and a known length, as most gaps do. */
static inline bool finding_has_extent(const struct finding *finding) {
    return finding->has_time && finding->duration_ns && finding->duration_ns != UNKNOWN;
}

/* Whether bytes of the input could not be read. */
bool finding_is_damage(const struct finding *finding);

static inline uint64_t finding_lost_samples(const struct finding *finding) {
    return finding->links_only ? 0 : finding->missing;
}

/* "offset 2825: gap: the message", safe for a terminal. */
void finding_describe(struct buffer *out, const struct finding *finding);
