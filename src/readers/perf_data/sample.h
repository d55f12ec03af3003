/* The fields of a sample, which its event chooses. What it does not have is UNKNOWN or empty. */
#pragma once

#include "model/event.h"
#include "readers/perf_data/events.h"

enum { FORMAT_LOST = 1 << 4, BRANCH_BYTES = 3 * sizeof(uint64_t) };

struct perf_sample {
    const struct perf_event *event;
    unsigned mode; /* PERF_RECORD_MISC_KERNEL and the like */
    uint64_t ip, pid, tid, time_ns, cpu, period;
    struct fields counts; /* a value, an id and with FORMAT_LOST one more word, for each event */
    struct fields chain, branches;
    uint64_t register_abi;
    struct span registers, stack;
};

/* False if the record is too short for its fields. The sample points into it. */
bool perf_sample_read(struct perf_sample *sample, const struct perf_event *event,
                      const struct perf_record *record);

/* When any record was written. UNKNOWN if it does not say, as in those that perf makes up. */
uint64_t perf_record_time(const struct perf_event *event, const struct perf_record *record);

/* The thread in which a record that is no sample was written, or UNKNOWN. */
uint64_t perf_record_tid(const struct perf_event *event, const struct perf_record *record);
