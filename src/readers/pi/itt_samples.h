/* ITT 1.10 and earlier: samples with the code at the program counter, and repeat records. */
#pragma once

#include "model/cache.h"
#include "readers/pi/stream.h"

enum { ITT_SAMPLE_BYTES = 28 };

/* A sample record, less its tick. */
struct itt_site {
    uint64_t code[2], checksum_and_pc;
    const struct detail *detail;
    uint32_t detail_id;
};

struct itt_samples {
    struct stream *stream;
    bool started;
    uint64_t tick; /* of the latest sample */
    uint32_t pc, checksum;
    uint8_t code[CODE_BYTES];
    char latest[ITT_SAMPLE_BYTES]; /* the record that has those */

    /* A cache from a record's bytes to its detail. Hot sites come early, so they lie together. */
    VECTOR(struct itt_site) sites;
    uint32_t *slots; /* a site's place, or 0: the first place is not used */
    size_t slot_count;
    struct cache validity; /* holds nothing, and tells when the sites are void */
};

/* Whether the bytes are whole records whose ticks mostly rise by one. */
bool itt_looks_headerless(struct span head);

/* Decodes one record. The run is empty if the record holds no sample. */
void itt_samples_next(struct itt_samples *itt, struct run *run);

/* Fills the reader's batch, for a stream that nothing is joined to. This is the hot path. */
void itt_samples_read(struct itt_samples *itt);

void itt_samples_free(struct itt_samples *itt);
