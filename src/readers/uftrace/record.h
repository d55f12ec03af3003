/* The 16 bytes of one record in a TID.dat. */
#pragma once

#include "readers/uftrace/records.h"

enum { RECORD_BYTES = 16 };

enum record_type { RECORD_ENTRY, RECORD_EXIT, RECORD_LOST, RECORD_EVENT };

/* The word holds, from its lowest bit: a type (2), `more` (1), the magic (3), a depth (10). */
struct record {
    uint64_t time_ns, word;
};

static inline enum record_type type_of(struct record record) {
    return record.word & 3;
}

static inline bool has_more(struct record record) {
    return record.word >> 2 & 1;
}

static inline uint32_t depth_of(struct record record) {
    return record.word >> 6 & 0x3ff;
}

/* For an event its id, and for a loss the number of records. */
static inline uint64_t address_of(struct record record) {
    return record.word >> 16;
}

/* There must be RECORD_BYTES. This is the hot loop, so it has no cursor. */
static inline struct record record_at(const struct task_records *records, struct span bytes) {
    struct record record;
    memcpy(&record, bytes.data, sizeof record);
    return records->recording->info.machine.is_big_endian
               ? (struct record){be64toh(record.time_ns), be64toh(record.word)}
               : (struct record){le64toh(record.time_ns), le64toh(record.word)};
}

static inline struct finding at_record(const struct task_records *records, enum finding_kind kind) {
    struct finding finding =
        finding_during(file_at_offset(&records->file, kind), records->time_ns, 0);
    return finding_in_thread(
        finding, &(struct thread){.pid = records->task->pid, .tid = records->task->tid});
}
