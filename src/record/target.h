/* The program as GDB reports it: which threads run, and all that it does between our requests. */
#pragma once

#include "pipeline/trace_writer.h"
#include "readers/gdb/mi_session.h"
#include "record/gdb.h"
#include "record/modules.h"
#include "record/record.h"

/* A loop that has nothing to do wakes this often, to save what there is. */
#define IDLE_WAKE_NS (100 * NS_PER_MS)

struct live_thread {
    uint64_t number; /* GDB's */
    bool is_described;
};

/* Why the program stopped. Its threads stop and resume together. */
struct stop {
    uint64_t thread, address, time_ns;
    uint64_t breakpoint; /* or 0 */
    char signal[24];     /* one of the program's own, which it must get when it resumes */
};

struct target {
    const struct record_plan *plan;
    struct record_result *result;
    tracemill_error *error;
    struct gdb gdb;
    struct mi_session session;
    struct trace_writer writer;
    struct module_tracker modules;
    VECTOR(struct live_thread) threads;

    bool running;
    struct stop stop;
    bool owes_interrupt; /* one was sent, and no stop has shown it yet */
    pid_t qemu;          /* a user-mode QEMU, which only a signal can interrupt */
    bool is_ours;        /* before a command's exec, and after detaching, events are not */

    uint64_t origin_ns; /* on clock_now(); 0 until recording begins */
    uint64_t end_ns;    /* when to stop, or UNKNOWN */
    uint64_t saved_ns, heard_ns;
    int signal_fd;
    int user_signal;            /* that asked us to stop */
    bool user_signal_was_typed; /* so the program has it too */
    bool exited, lost_gdb, failed;

    struct buffer console; /* the text of the command being answered */
    struct buffer sentence, scratch, failure;
    uint64_t unresolved_breakpoints; /* a bit for each of the first 64 */
};

/* Whether there is still a program to talk about, and a GDB to talk to. */
static inline bool target_is_there(const struct target *target) {
    return !target->exited && !target->lost_gdb;
}

bool target_goes_on(const struct target *target);

/* A time of clock_now() on the trace's clock. */
uint64_t target_time(const struct target *target, uint64_t now_ns);

/* Starts the clock, and sets the program running. */
void target_begin(struct target *target);

/* Handles one piece of news. False at the deadline, and when GDB is gone. */
bool target_listen(struct target *target, uint64_t deadline_ns);

/* The results of the command with that token. NULL if it failed; `failure` then says why. */
const struct mi_value *target_answer(struct target *target, uint64_t token);

static inline bool target_settle(struct target *target) {
    return target_answer(target, target->gdb.sent);
}

/* What a console command prints, for a thread unless that is 0. Valid until the next answer. */
struct span target_console(struct target *target, uint64_t thread, const char *command);

/* Stops the program. False if it has ended, or would not stop. */
bool target_interrupt(struct target *target);

/* Queues the command that resumes it. */
void target_resume(struct target *target);

/* Lets it run until a deadline, or with `to_breakpoint` until it is at one: then this is true. */
bool target_run_until(struct target *target, uint64_t deadline_ns, bool to_breakpoint);

/* Asks GDB about threads and modules, where those are new. The program must be stopped. */
void target_describe(struct target *target);

/* The model's thread, under its present name. */
const struct thread *target_intern_thread(struct target *target, uint64_t number);

/* Lets the writer pause, and at intervals has it write all out. */
void target_save(struct target *target);

void target_free(struct target *target);
