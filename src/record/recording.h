/* What both engines work with: the clock, the user's wish to stop, the command and the trace. */
#pragma once

#include "live/launch.h"
#include "pipeline/trace_writer.h"
#include "record/record.h"

enum { DEEPEST_STACK = 10000 };

/* So that a recorder that is killed loses less than a second. */
#define SAVE_EVERY_NS (400 * NS_PER_MS)

struct recording {
    const struct record_plan *plan;
    struct record_result *result;

    /* These belong to the thread that watches the program. */
    struct launch launch;
    uint64_t origin_ns; /* on clock_now(); 0 until recording begins */
    uint64_t end_ns;    /* when to stop, or UNKNOWN */
    int signal_fd;
    int user_signal;            /* that asked us to stop */
    bool user_signal_was_typed; /* so the program has it too */

    /* These belong to the thread that writes. */
    tracemill_error *error;
    struct trace_writer writer;
    struct namer namer;
    struct warnings warnings;
    uint64_t saved_ns;
    bool is_provisional; /* it may yet be refused, so it is not to replace an older file */
    bool failed;
};

void recording_init(struct recording *recording, const struct record_plan *plan,
                    struct record_result *result, tracemill_error *error);

bool recording_open(struct recording *recording);

/* These start the clock, and make it time to stop. */
void recording_begin(struct recording *recording);
void recording_end_now(struct recording *recording);

/* A time of clock_now() on the trace's clock. */
uint64_t recording_time(const struct recording *recording, uint64_t now_ns);

/* Reads `signal_fd`. A signal there makes it time to stop. */
void recording_take_signal(struct recording *recording);

/* Tells of a doubt about the trace, now and whenever it is read. Each is told once. */
void recording_warn(struct recording *recording, const char *format, ...) PRINTF_LIKE(2);

/* Writes all out. The other does so at intervals, and between them lets the writer pause. */
void recording_save(struct recording *recording);
void recording_save_if_due(struct recording *recording);

bool recording_finish(struct recording *recording);
void recording_free(struct recording *recording);
