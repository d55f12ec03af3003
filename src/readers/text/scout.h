/*
 * Cuts a long text into lines and digests them, ahead of the format and on two threads.
 *
 * It works on a window of the input's own buffer, in slices. A second thread takes slices in turn,
 * and so does the reader whenever the one that it needs is not ready.
 */
#pragma once

#include "model/source.h"

struct scout;

/* NULL if there is no memory. Until it is closed, nothing else may read the input. */
struct scout *scout_open(struct lines *lines, line_digester *digester);

/* Like lines_next(). The digest is NULL for a line that was not scouted. */
bool scout_next(struct scout *scout, struct span *line, const void **digest);

void scout_close(struct scout *scout);
