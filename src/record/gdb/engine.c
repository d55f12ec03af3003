/* A recording under GDB from start to end, and the state that it leaves the program in. */
#include "record/gdb/engine.h"

#include <unistd.h>

#include "live/gdb/connect.h"
#include "live/process.h"
#include "live/watchdog.h"
#include "record/gdb/modes.h"

enum { MOST_TRIES = 20 };

/* A SIGSTOP of ours may outlive GDB. */
static void wake_when_free(void *context) {
    enum { CHECKS = 500, CHECK_US = 10000 };
    pid_t pid = *(const pid_t *)context;
    for (int i = 0;
         i < CHECKS && thread_state(pid) && thread_number(pid, "status", "TracerPid", 10); i++)
        usleep(CHECK_US);
    kill(pid, SIGCONT);
}

static bool run_mode(struct target *target) {
    const struct record_plan *plan = recording_of(target)->plan;
    struct breakpoints breakpoints = {.target = target,
                                      .fault = {target, .function = plan->program.fault.function}};
    bool ran = recording_open(recording_of(target)) && breakpoints_set(&breakpoints);
    if (ran && plan->steps)
        ran = record_steps(target, &breakpoints);
    else if (ran && plan->functions.count)
        record_calls(target, &breakpoints);
    else if (ran)
        record_samples(target);
    recording_of(target)->result->elapsed_ns = live_run_time(target->run, clock_now());
    target_find_ending(target);
    ran = ran && !recording_of(target)->failed && breakpoints_were_found(&breakpoints);
    breakpoints_free(&breakpoints);
    return ran;
}

/* Hands back any signal that a stop took from the program, and detaches with it running. */
static void let_go(struct target *target, pid_t pid) {
    bool was_suspended = target->is_suspended && !thread_has_signal(pid, "ShdPnd", SIGCONT);
    target->is_ours = target->is_suspended = false;
    target->run->end_ns = clock_now();
    if (target_interrupt(target))
        gdb_send(&target->gdb, "-break-delete");
    /* A stop for another reason leaves our interrupt pending, and it must not outlive GDB. */
    for (int tries = 0; !target->running && target_is_there(target) && tries < MOST_TRIES &&
                        (target->owes_interrupt || target->stop.signal[0]);
         tries++) {
        target_resume(target);
        target_settle(target);
        target_interrupt(target);
    }
    if (target_is_there(target) && target->threads.count) {
        gdb_send(&target->gdb, "-target-detach");
        target_settle(target);
    }
    gdb_close(&target->gdb);
    if (!pid || target->exited)
        return;
    /* A GDB that died may have left a SIGSTOP on its way, which SIGCONT discards. */
    if (was_suspended && !target->program->command)
        kill(pid, SIGSTOP);
    else if (target->lost_gdb || target->owes_interrupt || thread_state(pid) == 'T')
        kill(pid, SIGCONT);
}

static void add_warning(void *recording, const char *message) {
    recording_warn(recording, "%s", message);
}

static void save_if_due(void *recording) {
    recording_save_if_due(recording);
}

static bool has_failed(void *context) {
    const struct recording *recording = context;
    return recording->failed;
}

bool gdb_record(struct recording *recording) {
    struct target target = target_for(&recording->plan->program, &recording->run,
                                      &recording->writer, recording->error);
    target.client = (struct target_client){recording, add_warning, save_if_due, has_failed};
    bool recorded = connect_to_program(&target);
    pid_t pid = recording->plan->program.remote ? 0 : (pid_t)target.session.pid;
    int watchdog =
        recorded && pid && !target.is_suspended ? watchdog_start(wake_when_free, &pid) : -1;
    recorded = recorded && run_mode(&target);
    let_go(&target, watchdog >= 0 || target.is_suspended || recording->run.launch.pid ? pid : 0);
    watchdog_stop(watchdog);
    if (target_reap_command(&target))
        batch_note(&target.writer->batch, span_of(NOTE_ENDED), buffer_span(&target.ending));
    recording->result->was_cut_short = target.was_cut_short;
    target_free(&target);
    return recorded;
}
