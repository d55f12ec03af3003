/* Reads the entries, exits, events and losses of one TID.dat after another. */
#pragma once

#include "model/cache.h"
#include "readers/uftrace/nesting.h"
#include "readers/uftrace/recording.h"

/* Set the first member. */
struct task_records {
    struct recording *recording;

    struct folder_file file; /* open while there is more to read */
    const struct task *task;
    struct nesting nesting;
    uint64_t time_ns; /* of the latest record, or UNKNOWN */

    /* These hold for records in that time, until the tables restart. */
    struct interval valid;
    const struct change *state;
    const struct thread *thread;
    uint64_t epoch; /* counts their changes */

    struct cache sites;
    struct recent_site *recent_sites;
    struct pool undecoded; /* the functions whose values have been reported */
    struct buffer text;
    VECTOR(const char *) values;
};

/* The file stays closed if the task has none. */
bool task_records_open(struct task_records *records, const struct task *task);

/* Reads until the batch is full, or closes the file at its end. */
bool task_records_read(struct task_records *records);

void task_records_free(struct task_records *records);
