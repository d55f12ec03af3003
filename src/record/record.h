/* Records a live program. docs/recording.md describes the behaviour. */
#pragma once

#include "live/program.h"
#include "model/sink.h"

struct record_plan {
    struct live_program program;
    bool follows_children;
    bool stops_threads;    /* the ptrace engine: the native one, but with no perf_event_open */
    bool stores_arguments; /* and not only each process's program */

    uint64_t period_ns;
    bool may_slow_down;
    bool pc_only;
    uint64_t duration_ns;   /* or UNKNOWN */
    struct words functions; /* with any, their calls are recorded in place of samples */
    uint64_t most_calls;    /* or UNKNOWN */
    uint64_t steps;         /* if not 0, instructions are recorded in place of calls */

    const struct sink_format *format;
    struct sink sink; /* not yet open */
};

struct record_result {
    enum engine engine;
    uint64_t ticks_asked, ticks_taken, samples, missing, calls, steps;
    uint64_t elapsed_ns, paused_ns;
    bool was_cut_short;
    int exit_status; /* of a command that ended of itself or by the user's signal; else 0 */
};

/* Unless it fails, the sink has been finished. */
bool record(const struct record_plan *plan, struct record_result *result, tracemill_error *error);
