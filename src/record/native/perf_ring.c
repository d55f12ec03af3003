#include "record/native/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <time.h>
#include <unistd.h>

int perf_open(struct perf_event_attr attributes, pid_t tid, int cpu) {
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.exclude_hv = attributes.use_clockid = true;
    attributes.clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool perf_ring_open(struct perf_ring *ring, struct perf_event_attr attributes, pid_t tid, int cpu,
                    size_t data_bytes) {
    int fd = perf_open(attributes, tid, cpu);
    if (fd < 0)
        return false;
    void *mapped = mmap(NULL, PAGE_SIZE + data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED) {
        close(fd);
        errno = ENOMEM;
        return false;
    }
    *ring = (struct perf_ring){mapped, data_bytes, fd};
    return true;
}

static size_t bytes_waiting(const struct perf_ring *ring) {
    return __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE) - ring->header->data_tail;
}

size_t perf_ring_room(const struct perf_ring *ring) {
    return ring->data_bytes - bytes_waiting(ring);
}

/* Records are multiples of 8 bytes, so a header never wraps. */
bool perf_ring_peek(const struct perf_ring *ring, struct buffer *scratch,
                    struct perf_record *record) {
    if (!ring->header || !bytes_waiting(ring))
        return false;
    struct span data = {(const char *)ring->header + PAGE_SIZE, ring->data_bytes};
    struct span rest = span_after(data, ring->header->data_tail % data.size);
    *record = (struct perf_record){0};
    size_t size = record_read_header(record, rest, false);
    if (size <= rest.size)
        return true;
    buffer_set(scratch, rest);
    buffer_add(scratch, data.data, size - rest.size);
    record_read_header(record, buffer_span(scratch), false);
    return scratch->size == size;
}

void perf_ring_drop(struct perf_ring *ring, const struct perf_record *record) {
    uint64_t tail = ring->header->data_tail + RECORD_HEADER_BYTES + fields_left(&record->body);
    __atomic_store_n(&ring->header->data_tail, tail, __ATOMIC_RELEASE);
}

void perf_ring_close(struct perf_ring *ring) {
    if (ring->header) {
        munmap(ring->header, PAGE_SIZE + ring->data_bytes);
        close(ring->fd);
    }
    *ring = (struct perf_ring){0};
}
