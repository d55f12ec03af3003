/*
 * Puts records in order of time. perf copies each CPU's buffer in turn, and marks the end of each
 * round. No record that follows is older than any from before the mark before that.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "readers/perf_data/record.h"

/* A zeroed queue needs only its room. */
struct record_queue {
    size_t room; /* in bytes. When it is full, the older half goes */

    struct buffer bytes, spare_bytes;
    VECTOR(struct queued_record {
        uint64_t time_ns;
        size_t at;
    }) records,
        spare;
    size_t taken, due; /* the first are gone, and those up to the second are sorted, and may go */
    uint64_t latest_ns, latest_of_last_round;
};

/* It is copied. Call these three only when none is due. */
void record_queue_add(struct record_queue *queue, const struct perf_record *record,
                      uint64_t time_ns);
void record_queue_end_round(struct record_queue *queue);
void record_queue_end(struct record_queue *queue);

/* The next that is due, valid until the queue is used again. False if there is none. */
bool record_queue_take(struct record_queue *queue, struct perf_record *record);

void record_queue_free(struct record_queue *queue);
