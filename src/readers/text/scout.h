/*
 * Cuts a long text into lines and digests them, ahead of the format and on two threads.
 *
 * It works on a window of the input's own buffer, in slices. A second thread takes slices in turn,
 * and so does the reader whenever the one that it needs is not ready.
 */
#pragma once

#include "model/source.h"

struct scout;

/* NULL if there is no memory. Until it is closed, the input may be read only as below. */
struct scout *scout_open(struct lines *lines, line_digester *digester);

/* Takes the next line and sets its digest; or if that stays NULL, leaves it to lines_next(). */
struct span scout_next(struct scout *scout, const void **digest);

void scout_close(struct scout *scout);
