/* Records a live program through GDB. docs/recording.md describes the behaviour. */
#pragma once

#include "model/sink.h"

struct record_plan {
    const char *gdb;
    const char *const *command; /* ends in NULL; or else `pid` or `remote` is set */
    int pid;
    const char *remote, *exe;

    uint64_t period_ns;
    uint64_t duration_ns;         /* or UNKNOWN */
    const char *const *functions; /* with any, their calls are recorded in place of samples */
    size_t function_count;
    uint64_t steps; /* if not 0, instructions are recorded in place of calls */

    const struct sink_format *format;
    struct sink sink; /* not yet open */
    void (*say)(const char *format, ...) PRINTF_LIKE(1);
    void (*relay)(struct span text); /* what a remote program prints through GDB */
};

struct record_result {
    uint64_t ticks_asked, ticks_taken, samples, calls, steps;
    uint64_t elapsed_ns, paused_ns;
    bool lost_gdb;
    int exit_status; /* of a command that ended of itself or by the user's signal; else 0 */
};

/* Unless it fails, the sink has been finished. */
bool record(const struct record_plan *plan, struct record_result *result, tracemill_error *error);
