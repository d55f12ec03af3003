/* The program as GDB reports it: which threads run, and all that it does between our requests. */
#pragma once

#include "live/gdb/gdb.h"
#include "live/gdb/modules.h"
#include "live/program.h"
#include "live/run.h"
#include "pipeline/trace_writer.h"
#include "readers/gdb/mi_session.h"

/* A loop that has nothing to do wakes this often, to save what there is. */
#define IDLE_WAKE_NS (100 * NS_PER_MS)

/* With a GDB or a remote target that does nothing of what it is asked. */
#define PATIENCE_NS (10 * NS_PER_SECOND)

struct live_thread {
    uint64_t number; /* GDB's */
    bool is_described;
};

enum stop_cause { STOPPED_OTHERWISE, STOPPED_AT_BREAKPOINT, STOPPED_AT_LIBRARY, STOPPED_AT_EXEC };

/* Why the program stopped. Its threads stop and resume together. */
struct stop {
    uint64_t thread, address, time_ns;
    enum stop_cause cause;
    char signal[24]; /* one of the program's own, which it must get when it resumes */
};

/* Whom a target works for. Each function may be NULL. */
struct target_client {
    void *context;
    void (*warn)(void *context, const char *message);
    void (*while_waiting)(void *context); /* at least every IDLE_WAKE_NS, while the program runs */
    bool (*has_failed)(void *context);    /* which ends every wait for the program */
};

struct target {
    const struct live_program *program;
    struct live_run *run;
    /* Keeps the program's threads and modules, and gets its loads and signals. It need not be open.
     */
    struct trace_writer *writer;
    tracemill_error *error;
    struct target_client client;

    struct gdb gdb;
    struct mi_session session;
    struct module_tracker modules;
    VECTOR(struct live_thread) threads;

    bool running;
    uint64_t resume_token, answered_token;
    struct stop stop;
    bool owes_interrupt;   /* one was sent, and no stop has shown it yet */
    bool is_suspended;     /* by a SIGSTOP that is not ours, so we keep it stopped until SIGCONT */
    pid_t qemu;            /* a user-mode QEMU, which only a signal can interrupt */
    bool runs_other_build; /* than the file that the user gave */
    bool is_ours;          /* before a command's exec, and after detaching, events are not */

    bool exited;      /* in a way that we know of */
    bool is_gone;     /* GDB no longer has it, whatever the reason */
    bool lost_gdb;    /* or gave up on it */
    bool has_refused; /* GDB would not resume it */
    bool was_cut_short;
    bool seemed_ended;
    uint64_t checked_ns, busy_ns; /* when the processes were last checked, and GDB last worked */

    uint64_t signal_debt_ns;
    char noisy_signal[24]; /* that GDB is yet to be told not to report */

    struct buffer console; /* the text of the command being answered */
    struct buffer ending;  /* as NOTE_ENDED has it, once it is known */
    struct buffer sentence, scratch, failure;
};

/* Whether there is still a program to talk about, and a GDB to talk to. */
static inline bool target_is_there(const struct target *target) {
    return !target->exited && !target->is_gone && !target->lost_gdb;
}

/* events.c: what GDB says. */

/* Handles one event. False at the deadline, and when GDB is gone. */
bool target_listen(struct target *target, uint64_t deadline_ns);

/* The results of the command with that token. NULL if it failed; `failure` then says why. */
const struct mi_value *target_answer(struct target *target, uint64_t token);

static inline bool target_settle(struct target *target) {
    return target_answer(target, target->gdb.sent);
}

/* Whether the process has died, whatever GDB says. */
bool target_has_ended(const struct target *target);

/* Ends the run before its time, and says why. */
void target_give_up(struct target *target, const char *why);

/* At the end of a run: tells an exit from a loss of the program or of GDB. */
void target_find_ending(struct target *target);

/* The model's thread, under its present name. */
const struct thread *target_intern_thread(struct target *target, uint64_t number);

/* target.c: what we ask of it. */

bool target_goes_on(const struct target *target);

/* Starts the clock, and sets the program running. */
void target_begin(struct target *target);

/* What a console command prints, for a thread unless that is 0. Valid until the next answer. */
struct span target_console(struct target *target, uint64_t thread, const char *format, ...)
    PRINTF_LIKE(3);

/* The value of an expression in C, in a thread's frame. Empty if it has none. Valid as long. */
struct span target_evaluate(struct target *target, uint64_t thread, size_t frame,
                            const char *format, ...) PRINTF_LIKE(4);

bool target_register(struct target *target, uint64_t thread, size_t frame, const char *name,
                     uint64_t *value);

/* The program status register of a Cortex-M. False on any other processor. */
bool target_cortex_m_status(struct target *target, uint64_t thread, uint64_t *status);

/* Gives the breakpoint's number, and where GDB put it. False if it was refused. */
bool target_break_at(struct target *target, uint64_t address, uint64_t *number,
                     uint64_t *placed_at);

/* Sets `ending` from a command's own status, which is surer than GDB's word. False if there is
 * none. */
bool target_reap_command(struct target *target);

/* Stops the program. False if it has ended, or would not stop. */
bool target_interrupt(struct target *target);

/* Queues the command that resumes it. */
void target_resume(struct target *target);

/* One instruction. False if the thread did not stop again, or has a signal to be delivered. */
bool target_step(struct target *target, uint64_t thread);

/* The same while all other threads stand still. */
bool target_step_alone(struct target *target, uint64_t thread);

/* Lets it run until a deadline, or with `to_breakpoint` until it is caught: then this is true. */
bool target_run_until(struct target *target, uint64_t deadline_ns, bool to_breakpoint);

/* Asks GDB about threads and modules, where those are new. The program must be stopped. */
void target_describe(struct target *target);

void target_warn(struct target *target, const char *format, ...) PRINTF_LIKE(2);

/* A target that is yet to be connected to. Its client is to be set before that, if it has one. */
struct target target_for(const struct live_program *program, struct live_run *run,
                         struct trace_writer *writer, tracemill_error *error);
void target_free(struct target *target);

/* SIGSTOP cannot be blocked, and the program never sees it. A remote stub knows only Ctrl-C. */
static inline const char *interrupt_signal(const struct target *target) {
    return target->program->remote ? "SIGINT" : "SIGSTOP";
}
