/* Hands batches to a sink in order: of a long trace, on a second thread while the first reads on.
 */
#pragma once

#include "base/worker.h"
#include "model/sink.h"

enum { RELAY_QUEUE = 32 };

struct parcel {
    struct batch batch;
    struct tables tables; /* stands in for the reader's, which go on growing */
};

struct relay {
    const struct sink_format *format;
    struct sink sink; /* with `failure` for its error. The second thread's while it has parcels */
    tracemill_error failure;
    struct parcel parcels[RELAY_QUEUE]; /* each the second thread's from sent until written */

    /* The first thread's. */
    size_t batches_seen;
    bool is_threaded;
    pthread_t thread;

    /* Guarded by `lock`. */
    size_t sent, written;
    bool is_stopping, has_failed;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

/* For a sink that is open. NULL if there is no memory. */
struct relay *relay_open(const struct sink_format *format, const struct sink *sink);

/* May swap what the batch holds for that of an earlier one. False if the sink has failed. */
bool relay_send(struct relay *relay, struct batch *batch, tracemill_error *error);

/* Waits until all that was sent is written. It serves as the tables' `before_restart`. */
void relay_drain(void *context);

/* Drains and frees it. False if the sink has failed. */
bool relay_close(struct relay *relay, tracemill_error *error);
