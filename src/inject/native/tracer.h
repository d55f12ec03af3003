/*
 * The threads of a run, of which as few as can be are under ptrace. At most one is held at a time.
 *
 * A traced thread gets signals that it ignores, and either those or a stop can cut a system call
 * short. So a thread is traced only while it is stepped or has a breakpoint, and a run in which a
 * call was cut all the same is marked as disturbed.
 */
#pragma once

#include "base/units.h"
#include "inject/debuggee.h"
#include "live/launch.h"
#include "live/native/code_map.h"
#include "live/native/user_registers.h"

enum { DEBUG_REGISTERS = 4 };

struct breakpoint_set {
    uint64_t addresses[DEBUG_REGISTERS];
    size_t count;
};

struct run_process {
    uint64_t pid;
    struct code_map map;
    /* These belong to timing.c. */
    uint64_t spent_ns, listed_in;
    /* These belong to breakpoints.c. */
    struct breakpoint_set wanted;
    uint64_t loader_hook;
    bool is_searched;
};

struct run_thread {
    uint64_t key;
    pid_t tid;
    struct run_process *process; /* NULL once it has ended */
    bool is_traced;
    struct breakpoint_set armed;
    bool has_own_mask; /* which is to be put back at its next stop */
    uint64_t own_mask;
    uint64_t timeslices_when_held; /* which belongs to timing.c */
};

enum halt {
    HALT_OTHER,
    HALT_ASKED,
    HALT_STEPPED,
    HALT_BREAKPOINT,
    HALT_CALL,
    HALT_EXEC,
    HALT_GROUP
};

struct held_thread {
    struct run_thread *thread; /* NULL if none is held */
    enum halt halt;
    int signal; /* that it gets when it resumes, or 0 */
    struct user_regs_struct state;
};

struct run_tracer {
    struct debuggee *debuggee;
    struct launch launch;
    struct pool threads, processes; /* all that have been seen, by their ids */
    struct held_thread held;
    pid_t stepping;      /* a thread that resumes for one instruction only, or 0 */
    bool is_watching;    /* or else a thread is let go at its next stop */
    bool defers_signals; /* ignored ones, in calls that they would cut; kept from run to run */

    /* These belong to timing.c. */
    uint64_t origin_ns, reaped_before_ns, listings, running;
};

/* Holds the program at its exec. */
bool tracer_begin(struct run_tracer *tracer, struct debuggee *debuggee);

static inline bool tracer_goes_on(const struct run_tracer *tracer) {
    return !tracer->launch.has_ended && !tracer->debuggee->was_disturbed &&
           clock_now() < tracer->debuggee->deadline_ns;
}

/* Resumes the held thread, and holds the next that stops. False at that time, or at the end. */
bool tracer_run(struct run_tracer *tracer, uint64_t until_ns);

/* Resumes the held thread, and lets go of each that stops until that time. */
void tracer_run_free(struct run_tracer *tracer, uint64_t until_ns);

/* Runs until that thread is held. False if it ends first. */
bool tracer_await(struct run_tracer *tracer, const struct run_thread *thread);

/* Asks a thread to stop, and traces it if need be. */
bool tracer_interrupt(struct run_thread *thread);

/* Adds a thread or a process when it is first seen. NULL if there is no memory. */
struct run_thread *tracer_thread(struct run_tracer *tracer, pid_t tid, pid_t pid);
struct run_process *tracer_process(struct run_tracer *tracer, pid_t pid);

/* From 1, in the order of their starts. */
uint64_t tracer_ordinal(const struct run_tracer *tracer, const struct run_thread *thread);

/* Sets the debug registers of a held thread. */
bool thread_arm(struct run_thread *thread, const struct breakpoint_set *wanted);

void tracer_end(struct run_tracer *tracer);

/* timing.c: the processor time of all the run's processes, since its exec. */

void timing_begin(struct run_tracer *tracer);
void timing_end(void);
uint64_t timing_spent_ns(struct run_tracer *tracer);

/* Holds a running thread once they have had that much more. */
bool timing_run_for(struct run_tracer *tracer, uint64_t ns);

/* system_calls.c: what a stop or an ignored signal does to the held thread's call. */

bool call_was_cut(const struct held_thread *held);
bool call_will_restart(const struct held_thread *held);
bool signal_is_ignored(pid_t tid, int signal);

/* Blocks the ignored signals until the next stop, if the call about to be made could be cut. */
void call_defer_signals(const struct held_thread *held, uint64_t number);
void call_restore_signals(struct run_thread *thread);
