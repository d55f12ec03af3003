/* Joins the streams of a capture by tick, into samples with a thread, a link and a module. */
#pragma once

#include "readers/pi/gfc.h"
#include "readers/pi/gpp.h"
#include "readers/pi/itt_samples.h"
#include "readers/pi/itt_segments.h"

struct join {
    struct reader *reader;
    struct stream *streams; /* by slot */
    struct gpp gpp[MAX_CPUS];
    struct gfc gfc;
    struct itt_samples itt;
    struct itt_loads loads;

    struct run runs[SLOTS];  /* what is left of each stream's latest record */
    enum stream_slot leader; /* gives CPU 0's samples; the others of CPU 0 only add to them */
    bool disagrees[SLOTS];
    bool has_cpus;
    struct cache details;
};

/* Reads the headers of the streams that are present. */
bool join_open(struct join *join, struct reader *reader, struct stream *streams);

/* Fills the reader's batch. Sets `ended` once every stream of samples has. */
bool join_read(struct join *join, bool *ended);

void join_free(struct join *join);
