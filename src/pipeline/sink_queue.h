/* Hands batches to a sink in order. Of a long trace, a second thread writes while the first reads.
 */
#pragma once

#include "model/sink.h"

struct sink_queue;

/* For a sink that is open, which is the queue's until that is closed. NULL without memory. */
struct sink_queue *sink_queue_open(struct sink *sink);

/* May swap what the batch holds for that of an earlier one. False if the sink has failed. */
bool sink_queue_send(struct sink_queue *queue, struct batch *batch);

/* Waits until all that was sent is written. It serves as the tables' `before_restart`. */
void sink_queue_drain(void *context);

/* Drains and frees it. */
void sink_queue_close(struct sink_queue *queue);
