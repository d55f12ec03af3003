#include "pipeline/relay.h"

enum {
    BATCHES_BEFORE_THREAD = 8,
    /* Waking a thread costs as much as a batch does, so each waits for this much to do. */
    STRIDE = RELAY_QUEUE / 2,
    LARGE_BATCH_BYTES = 128 * KIB,
};

static void *write_parcels(void *context) {
    struct relay *relay = context;
    struct memory_account account = {0}; /* a failure reaches the reader as that of the sink */
    memory_charge(&account);
    pthread_mutex_lock(&relay->lock);
    while (!relay->is_stopping) {
        if (relay->written == relay->sent || relay->has_failed) {
            pthread_cond_wait(&relay->changed, &relay->lock);
            continue;
        }
        const struct parcel *parcel = &relay->parcels[relay->written % RELAY_QUEUE];
        pthread_mutex_unlock(&relay->lock);
        bool is_written = relay->format->write(&relay->sink, &parcel->batch);
        pthread_mutex_lock(&relay->lock);
        relay->has_failed = !is_written;
        size_t backlog = relay->sent - ++relay->written;
        if (!backlog || backlog == STRIDE || !is_written)
            pthread_cond_broadcast(&relay->changed);
    }
    pthread_mutex_unlock(&relay->lock);
    memory_charge(NULL);
    return NULL;
}

struct relay *relay_open(const struct sink_format *format, const struct sink *sink) {
    struct relay *relay = memory_new(1, sizeof *relay);
    if (!relay)
        return NULL;
    relay->format = format;
    relay->sink = *sink;
    relay->sink.error = &relay->failure;
    pthread_mutex_init(&relay->lock, NULL);
    pthread_cond_init(&relay->changed, NULL);
    return relay;
}

/* With the lock held. */
static void wait_for_backlog(struct relay *relay, size_t backlog) {
    pthread_cond_broadcast(&relay->changed);
    while (!relay->has_failed && relay->sent - relay->written > backlog)
        pthread_cond_wait(&relay->changed, &relay->lock);
}

void relay_drain(void *context) {
    struct relay *relay = context;
    pthread_mutex_lock(&relay->lock);
    wait_for_backlog(relay, 0);
    pthread_mutex_unlock(&relay->lock);
}

static void pack(struct parcel *parcel, struct batch *batch) {
    struct batch spare = parcel->batch;
    spare.tables = batch->tables;
    spare.input = batch->input;
    parcel->tables.generation = batch->tables->generation;
    parcel->tables.details.entries.count = pool_count(&batch->tables->details);
    parcel->batch = *batch;
    parcel->batch.tables = &parcel->tables;
    *batch = spare;
}

static bool queue(struct relay *relay, struct batch *batch) {
    pack(&relay->parcels[relay->sent % RELAY_QUEUE], batch);
    pthread_mutex_lock(&relay->lock);
    size_t backlog = ++relay->sent - relay->written;
    if (backlog == RELAY_QUEUE)
        wait_for_backlog(relay, STRIDE);
    else if (backlog == STRIDE / 2)
        pthread_cond_broadcast(&relay->changed);
    bool is_sound = !relay->has_failed;
    pthread_mutex_unlock(&relay->lock);
    return is_sound;
}

/* A queue of such batches would break the bound on memory. */
static bool is_large(const struct batch *batch) {
    return batch->events.capacity * sizeof(struct event) +
               batch->values.capacity * sizeof(int64_t) +
               batch->findings.capacity * sizeof(struct finding) + batch->attached_bytes >
           LARGE_BATCH_BYTES;
}

static bool pass_on_failure(const struct relay *relay, tracemill_error *error) {
    *error = relay->failure;
    return false;
}

bool relay_send(struct relay *relay, struct batch *batch, tracemill_error *error) {
    if (relay->format->may_trail && ++relay->batches_seen == BATCHES_BEFORE_THREAD)
        relay->is_threaded = worker_start(&relay->thread, write_parcels, relay);
    if (relay->is_threaded && !is_large(batch))
        return queue(relay, batch) || pass_on_failure(relay, error);
    relay_drain(relay);
    bool is_written = !relay->has_failed && relay->format->write(&relay->sink, batch);
    if (relay->is_threaded)
        batch_free(batch); /* or its room would make all later ones large */
    return is_written || pass_on_failure(relay, error);
}

bool relay_close(struct relay *relay, tracemill_error *error) {
    pthread_mutex_lock(&relay->lock);
    wait_for_backlog(relay, 0);
    relay->is_stopping = true;
    pthread_cond_broadcast(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    if (relay->is_threaded)
        pthread_join(relay->thread, NULL);
    bool is_sound = !relay->has_failed || pass_on_failure(relay, error);
    for (size_t i = 0; i < RELAY_QUEUE; i++)
        batch_free(&relay->parcels[i].batch);
    pthread_mutex_destroy(&relay->lock);
    pthread_cond_destroy(&relay->changed);
    free(relay);
    return is_sound;
}
