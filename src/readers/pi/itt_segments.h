/* ITT 1.22 and later: where code was loaded, and from 2.00 on, when. */
#pragma once

#include "readers/pi/stream.h"

/* Reads the header of either kind of ITT stream. */
bool itt_open(struct stream *stream);

/* Decodes one record into the reader's batch and the address space. */
bool itt_segments_next(struct stream *stream, struct address_space *space);
