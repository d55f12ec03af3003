/* GFC: the program counter and the link register, as differences, with ticks. */
#pragma once

#include "readers/pi/stream.h"

struct gfc {
    struct stream *stream;
    uint64_t period; /* a skipped tick is missed only if it is a multiple of this */
    bool links_only; /* another stream has the samples */
    bool started;
    uint32_t pc, link;
    uint64_t tick;

    /* The run that the leading stream is in, which shows how long a repeat really was. */
    uint32_t leading_pc;
    uint64_t leading_end; /* the tick of its next sample, or 0 */
};

bool gfc_open(struct gfc *gfc, struct stream *stream);

/* Decodes one record. The run is empty if the record holds no sample. */
void gfc_next(struct gfc *gfc, struct run *run);
