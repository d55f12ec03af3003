/* An event of perf_event_open, with the ring buffer that the kernel writes its records to. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "readers/perf_data/record.h"

/* A zeroed ring is closed. */
struct perf_ring {
    struct perf_event_mmap_page *header;
    size_t data_bytes;
    int fd;
};

/* A software event on the clock of clock_now(). Either of `tid` and `cpu` may be -1, for any. */
int perf_open(struct perf_event_attr attributes, pid_t tid, int cpu);

/* The size is a power of two, or 0. On failure errno says why: ENOMEM if no more may be locked. */
bool perf_ring_open(struct perf_ring *ring, struct perf_event_attr attributes, pid_t tid, int cpu,
                    size_t data_bytes);

size_t perf_ring_room(const struct perf_ring *ring);

/* The oldest record, which stays until it is dropped. One that wraps around is put in `scratch`. */
bool perf_ring_peek(const struct perf_ring *ring, struct buffer *scratch,
                    struct perf_record *record);
void perf_ring_drop(struct perf_ring *ring, const struct perf_record *record);

void perf_ring_close(struct perf_ring *ring);
