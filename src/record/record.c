/* A recording from start to end: which engine makes it, and what becomes of a command. */
#include "record/record.h"

#include <sys/wait.h>

#include "exporters/formats.h"
#include "live/process.h"
#include "record/gdb/engine.h"
#include "record/native/engine.h"

enum { SIGNALLED_STATUS = 128 };

static bool run_engine(struct recording *recording) {
    static const char lack[] = "the native and ptrace engines record only x86-64 programs";
    const struct record_plan *plan = recording->plan;
    if (plan->program.engine != ENGINE_GDB && native_can_run(&plan->program)) {
        recording->result->engine = ENGINE_NATIVE;
        return NATIVE_IS_BUILT && native_record(recording);
    }
    if (plan->program.engine == ENGINE_NATIVE)
        return fail(recording->error, TRACEMILL_USAGE, "%s; use --engine gdb", lack);
    if (plan->program.pid_count > 1)
        return fail(recording->error, TRACEMILL_USAGE,
                    "GDB records one process at a time; give one --pid");
    if (plan->program.engine == ENGINE_ANY)
        plan->program.say(
            "note: %s, so GDB takes over; it pauses them for longer, and follows no children",
            lack);
    recording->result->engine = ENGINE_GDB;
    return gdb_record(recording);
}

/* A command ends with its recording. Returns the status to pass on. */
static int end_command(struct recording *recording) {
    struct launch *launch = &recording->run.launch;
    bool ended_by_us = !launch_wait(launch, 0) && !recording->run.user_signal;
    launch_end(launch, ended_by_us                            ? SIGTERM
                       : recording->run.user_signal_was_typed ? 0
                                                              : recording->run.user_signal);
    return ended_by_us                   ? 0
           : WIFSIGNALED(launch->status) ? SIGNALLED_STATUS + WTERMSIG(launch->status)
                                         : WEXITSTATUS(launch->status);
}

/* Java writes its map as it exits, which may be after the recording has ended. */
static void add_late_names(struct recording *recording) {
    const struct record_plan *plan = recording->plan;
    const char *path = plan->sink.output->final_path;
    pid_t pid = jit_names_find_late(&recording->jit_names);
    tracemill_error error = {0};
    if (pid && (!path || plan->format != sink_formats[0]))
        plan->program.say("warning: process %d named its compiled code too late for this output; "
                          "record to a .tmill file to have those names",
                          pid);
    else if (pid && !jit_names_add_late(&recording->jit_names, path, &error))
        plan->program.say("warning: compiled code is left without names: %s", error.message);
}

bool record(const struct record_plan *plan, struct record_result *result, tracemill_error *error) {
    for (size_t i = 0; i < plan->program.pid_count; i++)
        if (process_has_ended(plan->program.pids[i]))
            return fail_to_attach(error, plan->program.pids[i], "");
    struct recording recording;
    recording_init(&recording, plan, result, error);
    bool recorded = run_engine(&recording) && recording_finish(&recording);
    if (!recorded && !recording.failed) /* if it was writing that failed, the rest is salvage */
        output_withdraw(plan->sink.output);
    if (recording.run.launch.pid)
        result->exit_status = end_command(&recording);
    if (recorded)
        add_late_names(&recording);
    recording_free(&recording);
    return recorded;
}
