/* A recording from start to end: which engine makes it, and what becomes of a command. */
#include "record/record.h"

#include <sys/wait.h>

#include "live/process.h"
#include "record/gdb/engine.h"
#include "record/native/engine.h"

enum { SIGNALLED_STATUS = 128 };

bool native_can_run(const struct record_plan *plan) {
    if (!NATIVE_IS_BUILT)
        return false;
    struct buffer path = {0};
    bool can = !plan->command || !launch_find(plan->command[0], &path) ||
               native_supports(buffer_text(&path));
    for (size_t i = 0; i < plan->pid_count; i++)
        can &= native_supports(thread_path(plan->pids[i], "exe").text);
    buffer_free(&path);
    return can;
}

static bool run_engine(struct recording *recording) {
    static const char lack[] = "the native engine records only x86-64 programs";
    const struct record_plan *plan = recording->plan;
    if (plan->engine != ENGINE_GDB && native_can_run(plan)) {
        recording->result->engine = ENGINE_NATIVE;
        return NATIVE_IS_BUILT && native_record(recording);
    }
    if (plan->engine == ENGINE_NATIVE)
        return fail(recording->error, TRACEMILL_USAGE, "%s; use --engine gdb", lack);
    if (plan->pid_count > 1)
        return fail(recording->error, TRACEMILL_USAGE,
                    "GDB records one process at a time; give one --pid");
    if (plan->engine == ENGINE_ANY)
        plan->say("note: %s, so GDB takes over; it pauses them for longer, and follows no children",
                  lack);
    recording->result->engine = ENGINE_GDB;
    return gdb_record(recording);
}

/* A command ends with its recording. Returns the status to pass on. */
static int end_command(struct recording *recording) {
    struct launch *launch = &recording->launch;
    bool ended_by_us = !launch_wait(launch, 0) && !recording->user_signal;
    launch_end(launch, ended_by_us                        ? SIGTERM
                       : recording->user_signal_was_typed ? 0
                                                          : recording->user_signal);
    return ended_by_us                   ? 0
           : WIFSIGNALED(launch->status) ? SIGNALLED_STATUS + WTERMSIG(launch->status)
                                         : WEXITSTATUS(launch->status);
}

bool record(const struct record_plan *plan, struct record_result *result, tracemill_error *error) {
    for (size_t i = 0; i < plan->pid_count; i++)
        if (process_has_ended(plan->pids[i]))
            return fail_to_attach(error, plan->pids[i], "");
    struct recording recording;
    recording_init(&recording, plan, result, error);
    bool recorded = run_engine(&recording) && recording_finish(&recording);
    if (!recorded && !recording.failed) /* if it was writing that failed, the rest is salvage */
        output_withdraw(plan->sink.output);
    if (recording.launch.pid)
        result->exit_status = end_command(&recording);
    recording_free(&recording);
    return recorded;
}
