/* What both engines work with: the plan, the run and the trace. */
#pragma once

#include "live/run.h"
#include "pipeline/trace_writer.h"
#include "record/jit_names.h"
#include "record/record.h"

/* So that a recorder that is killed loses less than a second. */
#define SAVE_EVERY_NS (400 * NS_PER_MS)

struct recording {
    const struct record_plan *plan;
    struct record_result *result;

    struct live_run run; /* belongs to the thread that watches the program */

    /* These belong to the thread that writes. */
    tracemill_error *error;
    struct trace_writer writer;
    struct namer namer;
    struct jit_names jit_names;
    struct warnings warnings;
    uint64_t saved_ns;
    bool is_provisional; /* it may yet be refused, so it is not to replace an older file */
    bool failed;
};

void recording_init(struct recording *recording, const struct record_plan *plan,
                    struct record_result *result, tracemill_error *error);

bool recording_open(struct recording *recording);

/* Tells of a doubt about the trace, now and whenever it is read. Each is told once. */
void recording_warn(struct recording *recording, const char *format, ...) PRINTF_LIKE(2);

/* Writes all out. The other does so at intervals, and between them lets the writer pause. */
void recording_save(struct recording *recording);
void recording_save_if_due(struct recording *recording);

bool recording_finish(struct recording *recording);
void recording_free(struct recording *recording);
