#include "pipeline/batch_queue.h"

#include "base/worker.h"

enum {
    QUEUE_LENGTH = 32,
    BATCHES_BEFORE_THREAD = 8,
    /* Waking a thread costs as much as a batch does, so each waits for this much to do. */
    STRIDE = QUEUE_LENGTH / 2,
    LARGE_BATCH_BYTES = 128 * KIB,
};

struct slot {
    struct batch batch;
    struct tables tables; /* stands in for the reader's, which go on growing */
};

struct batch_queue {
    struct batch_consumer consumer;
    struct memory_account account;   /* the second thread's */
    struct slot slots[QUEUE_LENGTH]; /* each the second thread's from sent until written */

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

static void *write_slots(void *context) {
    struct batch_queue *queue = context;
    memory_charge(&queue->account);
    pthread_mutex_lock(&queue->lock);
    while (!queue->is_stopping) {
        if (queue->written == queue->sent || queue->has_failed) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        const struct slot *slot = &queue->slots[queue->written % QUEUE_LENGTH];
        pthread_mutex_unlock(&queue->lock);
        bool is_written =
            queue->consumer.take(queue->consumer.context, &slot->batch) && !memory_has_failed();
        pthread_mutex_lock(&queue->lock);
        queue->has_failed = !is_written;
        size_t backlog = queue->sent - ++queue->written;
        if (!backlog || backlog == STRIDE || !is_written)
            pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    memory_charge(NULL);
    return NULL;
}

struct batch_queue *batch_queue_open(struct batch_consumer consumer) {
    struct batch_queue *queue = memory_new(1, sizeof *queue);
    if (!queue)
        return NULL;
    queue->consumer = consumer;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    return queue;
}

/* With the lock held. */
static void wait_for_backlog(struct batch_queue *queue, size_t backlog) {
    pthread_cond_broadcast(&queue->changed);
    while (!queue->has_failed && queue->sent - queue->written > backlog)
        pthread_cond_wait(&queue->changed, &queue->lock);
}

void batch_queue_drain(void *context) {
    struct batch_queue *queue = context;
    pthread_mutex_lock(&queue->lock);
    wait_for_backlog(queue, 0);
    pthread_mutex_unlock(&queue->lock);
}

static void pack(struct slot *slot, struct batch *batch) {
    struct batch spare = slot->batch;
    spare.tables = batch->tables;
    spare.input = batch->input;
    slot->tables.generation = batch->tables->generation;
    slot->tables.details.entries.count = pool_count(&batch->tables->details);
    slot->batch = *batch;
    slot->batch.tables = &slot->tables;
    *batch = spare;
}

static bool enqueue(struct batch_queue *queue, struct batch *batch) {
    pack(&queue->slots[queue->sent % QUEUE_LENGTH], batch);
    pthread_mutex_lock(&queue->lock);
    size_t backlog = ++queue->sent - queue->written;
    if (backlog == QUEUE_LENGTH)
        wait_for_backlog(queue, STRIDE);
    else if (backlog == STRIDE / 2)
        pthread_cond_broadcast(&queue->changed);
    bool is_sound = !queue->has_failed;
    pthread_mutex_unlock(&queue->lock);
    return is_sound;
}

/* A queue of such batches would break the bound on memory. */
static bool is_large(const struct batch *batch) {
    return batch->events.capacity * sizeof(struct event) +
               batch->values.capacity * sizeof(int64_t) +
               batch->findings.capacity * sizeof(struct finding) + batch->attached_bytes >
           LARGE_BATCH_BYTES;
}

bool batch_queue_send(struct batch_queue *queue, struct batch *batch) {
    if (queue->consumer.may_trail && !queue->is_threaded &&
        ++queue->batches_seen >= BATCHES_BEFORE_THREAD)
        queue->is_threaded = worker_start(&queue->thread, write_slots, queue);
    if (queue->is_threaded && !is_large(batch))
        return enqueue(queue, batch);
    batch_queue_drain(queue);
    bool is_written = !queue->has_failed && queue->consumer.take(queue->consumer.context, batch);
    if (queue->is_threaded)
        batch_free(batch); /* or its room would make all later ones large */
    return is_written;
}

void batch_queue_close(struct batch_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    wait_for_backlog(queue, 0);
    queue->is_stopping = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    if (queue->is_threaded)
        pthread_join(queue->thread, NULL);
    if (queue->account.failed)
        memory_note_failure();
    for (size_t i = 0; i < QUEUE_LENGTH; i++)
        batch_free(&queue->slots[i].batch);
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->changed);
    free(queue);
}
