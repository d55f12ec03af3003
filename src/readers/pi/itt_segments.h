/* ITT 1.22 and later: where code was loaded, and from 2.00 on, when. */
#pragma once

#include "base/memo.h"
#include "model/address_space.h"
#include "readers/pi/stream.h"

/* Zeroed loads are empty. */
struct itt_loads {
    struct tables mappings;
    struct address_space space;
    struct memo records; /* for each segment */
};

/* Reads the header of either kind of ITT stream. */
bool itt_open(struct stream *stream);

/* Decodes one record into the reader's batch and the address space. */
bool itt_segments_next(struct stream *stream, struct itt_loads *loads);

void itt_loads_free(struct itt_loads *loads);
