/*
 * Cuts a long text into lines and digests them, ahead of the format and on two threads.
 *
 * It works on a window of the input's own buffer, in slices. A second thread takes slices in turn,
 * and so does the reader whenever the one that it needs is not ready.
 */
#pragma once

#include "model/source.h"

struct digest_queue;

/* NULL if there is no memory. Until it is closed, the input may be read only as below. */
struct digest_queue *digest_queue_open(struct lines *lines, line_digester *digester);

/* Takes the next line, and sets the reader's digests. If those stay NULL, it leaves the line. */
struct span digest_queue_next(struct digest_queue *queue, struct reader *reader);

void digest_queue_close(struct digest_queue *queue);
