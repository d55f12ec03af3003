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
    uint64_t time_ns, duration_ns; /* of a gap; the duration is 0 if its time is unknown */
    bool links_only;               /* the samples are there, and lack only their link register */
    bool inherited;                /* found when a .tmill file was made, not in the file itself */
    struct neighbour before, after;
    struct span message;
    struct span input; /* empty unless there were several */
    struct span bytes; /* around the place; kept for the first findings only */
    uint64_t bytes_offset;
};

const char *finding_kind_name(enum finding_kind kind);

/* Whether bytes of the input could not be read. */
bool finding_is_damage(const struct finding *finding);

static inline uint64_t finding_lost_samples(const struct finding *finding) {
    return finding->links_only ? 0 : finding->missing;
}

/* "offset 2825: gap: the message", safe for a terminal. */
void finding_describe(struct buffer *out, const struct finding *finding);
