/* The events that a recording counts, and which of them a record is of. */
#pragma once

#include "base/pool.h"
#include "readers/perf_data/record.h"

/* What a perf_event_attr says of its records. */
struct perf_event {
    uint32_t type, attribute_bytes;
    uint64_t config, period; /* the period is 0 if it varies */
    uint64_t sample_type, read_format, branch_type, register_mask;
    unsigned deepest_chain; /* 0 if it is not stated */
    bool has_sample_ids, is_inherited;
    char modifiers[4];
    const char *name; /* NULL unless the recording says */
};

/* A zeroed set is empty. */
struct perf_events {
    VECTOR(struct perf_event) all;
    struct pool by_id, names;
};

/* Takes an attribute of any release's size, and its ids. False if it is too short to be one. */
bool perf_events_add(struct perf_events *events, struct fields attribute, struct fields ids);

/* The size that an attribute states for itself. */
size_t perf_attribute_size(struct fields attribute);

/* NULL if no event has that id. */
struct perf_event *perf_event_by_id(const struct perf_events *events, uint64_t id);

/* NULL if the record names an event that is not known. */
const struct perf_event *perf_event_of(const struct perf_events *events,
                                       const struct perf_record *record);

/* The event may be NULL. */
void perf_event_set_name(struct perf_events *events, struct perf_event *event, struct span name);

/* As it was given to perf; or failing that, as perf would make it up. */
struct span perf_event_name(struct perf_events *events, struct perf_event *event);

/* It takes no samples, and is there for the records of mappings and tasks. */
bool perf_event_is_dummy(const struct perf_event *event);

void perf_events_free(struct perf_events *events);
