/* Records a live program. docs/recording.md describes the behaviour. */
#pragma once

#include "model/sink.h"
#include "symbols/library.h"

enum engine { ENGINE_ANY, ENGINE_NATIVE, ENGINE_GDB };

struct words {
    const char *const *items;
    size_t count;
};

/* One bit of a register, flipped at the first instruction of a function's Nth call. */
struct exact_fault {
    const char *function; /* NULL if there is no such fault */
    uint64_t call;        /* from 1 */
    const char *register_name;
    uint64_t bit;
};

struct record_plan {
    const char *const *command; /* ends in NULL; or else `pids` or `remote` is set */
    const pid_t *pids;
    size_t pid_count;
    bool follows_children;

    enum engine engine;
    const char *gdb, *remote, *exe;
    struct words gdb_commands;

    uint64_t period_ns;
    bool may_slow_down;
    bool pc_only;
    uint64_t duration_ns;   /* or UNKNOWN */
    struct words functions; /* with any, their calls are recorded in place of samples */
    uint64_t most_calls;    /* or UNKNOWN */
    uint64_t steps;         /* if not 0, instructions are recorded in place of calls */
    struct exact_fault fault;
    const char *until; /* the function at which a run counts as done, or NULL */

    struct symbol_library *symbols; /* the user's, or NULL */
    const struct sink_format *format;
    struct sink sink; /* not yet open */
    void (*say)(const char *format, ...) PRINTF_LIKE(1);
    void (*relay)(struct span text); /* what a remote program prints through GDB */
};

struct record_result {
    enum engine engine;
    uint64_t ticks_asked, ticks_taken, samples, calls, steps;
    uint64_t elapsed_ns, paused_ns;
    bool was_cut_short;
    int exit_status; /* of a command that ended of itself or by the user's signal; else 0 */
};

/* Whether the native engine is built, and knows the architecture of the plan's local programs. */
bool native_can_run(const struct record_plan *plan);

/* Unless it fails, the sink has been finished. */
bool record(const struct record_plan *plan, struct record_result *result, tracemill_error *error);
