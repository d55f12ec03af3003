/*
 * Feeds the formats that are read line by line. It takes prefixes off, sorts out interleaved
 * processes, and finds another format for a line that one passes on.
 */
#pragma once

#include "model/source.h"

/* Fills the batch, and sets `done` at the end. */
bool text_read(struct reader *reader, const struct reader_format *format);

void text_close(struct reader *reader);
