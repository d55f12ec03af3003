#include "readers/perf_data/order.h"

#include "base/limits.h"

static size_t run_end(const struct record_queue *queue, size_t start) {
    const struct queued_record *records = queue->records.items;
    size_t end = MIN(start + 1, queue->records.count);
    while (end < queue->records.count && records[end - 1].time_ns <= records[end].time_ns)
        end++;
    return end;
}

/* Records come in long runs that are in order, so to merge those beats qsort(). It is stable. */
static void sort(struct record_queue *queue) {
    size_t count = queue->records.count;
    while (run_end(queue, 0) < count && VECTOR_RESERVE(&queue->spare, count)) {
        const struct queued_record *from = queue->records.items;
        for (size_t to = 0; to < count;) {
            size_t middle = run_end(queue, to);
            size_t end = run_end(queue, middle);
            for (size_t a = to, b = middle; to < end; to++)
                queue->spare.items[to] =
                    b == end || (a < middle && from[a].time_ns <= from[b].time_ns) ? from[a++]
                                                                                   : from[b++];
        }
        memcpy(queue->records.items, queue->spare.items, count * sizeof *from);
    }
}

static struct span stored_at(const struct record_queue *queue, size_t at,
                             struct perf_record *record) {
    struct span stored = span_after(buffer_span(&queue->bytes), at);
    memcpy(record, stored.data, sizeof *record);
    record->body.cursor.rest.data = stored.data + sizeof *record;
    return span_first(stored, sizeof *record + fields_left(&record->body));
}

static void drop_taken(struct record_queue *queue) {
    struct buffer kept = queue->spare_bytes;
    struct perf_record record;
    size_t count = kept.size = 0;
    for (size_t i = queue->taken; i < queue->records.count; i++) {
        struct queued_record moved = {queue->records.items[i].time_ns, kept.size};
        buffer_add_span(&kept, stored_at(queue, queue->records.items[i].at, &record));
        if (kept.size > moved.at)
            queue->records.items[count++] = moved;
    }
    queue->spare_bytes = queue->bytes;
    queue->bytes = kept;
    queue->records.count = count;
    queue->taken = queue->due = 0;
}

void record_queue_add(struct record_queue *queue, const struct perf_record *record,
                      uint64_t time_ns) {
    if (!buffer_reserve(&queue->bytes, sizeof *record + fields_left(&record->body)))
        return;
    VECTOR_PUSH(&queue->records, (struct queued_record){time_ns, queue->bytes.size});
    buffer_add(&queue->bytes, record, sizeof *record);
    buffer_add_span(&queue->bytes, record->body.cursor.rest);
    queue->latest_ns = MAX(queue->latest_ns, time_ns);
    if (queue->bytes.size > queue->room) {
        sort(queue);
        queue->due = (queue->records.count + 1) / 2;
    }
}

void record_queue_end_round(struct record_queue *queue) {
    const struct queued_record *oldest = queue->records.items;
    uint64_t limit = queue->latest_of_last_round;
    queue->latest_of_last_round = queue->latest_ns;
    sort(queue);
    while (queue->due < queue->records.count && oldest[queue->due].time_ns <= limit)
        queue->due++;
}

void record_queue_end(struct record_queue *queue) {
    sort(queue);
    queue->due = queue->records.count;
}

bool record_queue_take(struct record_queue *queue, struct perf_record *record) {
    if (queue->taken < queue->due) {
        stored_at(queue, queue->records.items[queue->taken++].at, record);
        return true;
    }
    if (queue->taken)
        drop_taken(queue);
    return false;
}

void record_queue_free(struct record_queue *queue) {
    buffer_free(&queue->bytes);
    buffer_free(&queue->spare_bytes);
    VECTOR_FREE(&queue->records);
    VECTOR_FREE(&queue->spare);
}
