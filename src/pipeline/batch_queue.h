/* Hands batches on in order. Of a long trace, a second thread takes them while the first reads. */
#pragma once

#include "model/batch.h"

struct batch_consumer {
    /* False if it has failed. It keeps the cause itself, unless that is a want of memory. */
    bool (*take)(void *context, const struct batch *batch);
    void *context;
    bool may_trail;                            /* as in struct sink_format */
    bool needs_only_labels, needs_only_totals; /* see struct read_hints */
};

struct batch_queue;

/* The consumer's context is the queue's until that is closed. NULL if there is no memory. */
struct batch_queue *batch_queue_open(struct batch_consumer consumer);

/* May swap what the batch holds for that of an earlier one. False if the consumer has failed. */
bool batch_queue_send(struct batch_queue *queue, struct batch *batch);

/* Waits until all that was sent is taken. It serves as the tables' `before_restart`. */
void batch_queue_drain(void *context);

/* Drains and frees it. A failed allocation of the second thread is charged to the caller. */
void batch_queue_close(struct batch_queue *queue);
