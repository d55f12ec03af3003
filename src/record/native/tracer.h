/* The state of the thread that watches the programs. No other may use ptrace on them. */
#pragma once

#include "live/native/stack_memory.h"
#include "live/native/transfers.h"
#include "record/native/entry_queue.h"
#include "record/recording.h"
#include "record/schedule.h"

struct traced_process {
    struct code_map map;
    const char *name;
    size_t threads;
    bool is_root; /* the user named it, so the recording lasts as long as it does */
    bool is_foreign;
    int memory_fd; /* which an exec makes empty; open only once a thread is loose, or else -1 */
};

/* A wait whose stack needed the thread's registers, kept in case it comes back there. */
struct known_wait {
    struct registers registers;
    uint64_t stack_hash;
};

enum { KNOWN_WAITS = 4 };

struct tracee {
    struct identity who;
    struct traced_process *process; /* NULL once the thread has ended */
    struct thread_files files;
    uint64_t named_ns;

    bool is_seized;
    bool is_loose; /* it gets so many signals that it is seized only for a sample */
    bool is_interrupted, is_suspended; /* by us, and not yet stopped; by SIGSTOP or its like */
    struct transfer *transfer;
    uint64_t signal_debt_ns;

    /* Its latest sample. */
    unwound_stack frames;
    uint16_t flags;
    struct entry_position run;
    /* Ticks that it has no sample for yet. It runs none of its own code until it has. */
    VECTOR(uint64_t) owed;
    uint16_t owed_state;
    uint64_t interrupted_ns;

    uint64_t timeslices_at_sample; /* if it was waiting then, and otherwise 0 */
    uint64_t timeslices_at_wait, wait_seen_ns;
    struct interval stack; /* the addresses that its stack is known to have */
    unsigned holds;        /* for how many samples more a copy of that is not to be trusted */
    struct known_wait known_waits[KNOWN_WAITS];
    size_t waits_met;
};

struct tracer {
    struct recording *recording;
    const struct record_plan *plan;
    struct memory_account account;
    tracemill_error error;
    struct entry_queue queue;
    enum writer_state writer_state;
    struct code_store store;
    struct transfers *transfers;
    struct schedule schedule;
    int signal_fd; /* for SIGCHLD and SIGTSTP */
    bool has_more_stops, has_seen_exec, is_suspending, is_leaving;

    VECTOR(struct tracee *) tracees;
    struct pool by_tid;
    size_t roots;

    struct stack_memory memory;
    struct map_view view;      /* that goes with a copy there */
    size_t interrupted;        /* threads that have yet to stop */
    bool has_asked_for_stops;  /* in this tick */
    uint64_t stops, paused_ns; /* of threads that were running */
    uint64_t ticks_with_stops;
    struct buffer scratch;
};

/* The time for a change in a process: no later than the first sample that can show it. */
static inline uint64_t tracer_change_time(const struct tracer *tracer) {
    uint64_t time_ns = live_run_time(&tracer->recording->run, clock_now());
    return MIN(time_ns, tracer->schedule.start_ns);
}

static inline void tracee_set_interrupted(struct tracer *tracer, struct tracee *tracee, bool is) {
    tracer->interrupted += (size_t)is - tracee->is_interrupted;
    tracee->is_interrupted = is;
    tracee->interrupted_ns = clock_now();
}

/* tracees.c: who is traced. */

struct tracee *tracee_find(const struct tracer *tracer, pid_t tid);

/* For a thread that the kernel has seized for us. NULL if it is not to be followed. */
struct tracee *tracee_adopt(struct tracer *tracer, pid_t tid);

bool tracee_is_ours(pid_t tid);
bool tracee_seize(struct tracer *tracer, struct tracee *tracee);

/* Seizes a process that the user named. It fails with the tracer's error. */
bool tracer_attach(struct tracer *tracer, pid_t pid);

/* Looks for the threads, children and execs that a loose thread does not report. */
void tracee_catch_up(struct tracer *tracer, struct tracee *tracee);

/* `former_tid` is that of the thread that called exec, which now has the process's. */
void tracee_exec(struct tracer *tracer, struct tracee *leader, pid_t former_tid);

void tracee_read_name(struct tracer *tracer, struct tracee *tracee);

/* It stays in the list, with no process, until the next sweep. */
void tracee_forget(struct tracer *tracer, struct tracee *tracee);
void tracees_sweep(struct tracer *tracer);
void tracees_free(struct tracer *tracer);

/* stops.c: what the kernel reports. */

/* Deals with a stop or an exit of that thread, or of any for -1. False if there is none. */
bool stops_take(struct tracer *tracer, pid_t tid);

/* Reads the tracer's `signal_fd`, and deals with the one thread that a SIGCHLD names. */
void stops_hear(struct tracer *tracer);

/* Asks a thread to stop. False if it cannot be asked. */
bool stops_request(struct tracer *tracer, struct tracee *tracee);

/* capture.c: one thread's stack. */

/* These two go before and after a stopped thread is resumed. The first says if the second must. */
bool capture_before_resuming(struct tracer *tracer, struct tracee *tracee,
                             const struct user_regs_struct *state);
void capture_after_resuming(struct tracer *tracer, struct tracee *tracee,
                            const struct user_regs_struct *state);

/* False if the stack is partial for want of registers. */
bool capture_waiting(struct tracer *tracer, struct tracee *tracee, const struct blocked *blocked);

/* Queues its latest stack, in that state, for each tick that it owes. */
void capture_pay(struct tracer *tracer, struct tracee *tracee, uint16_t state);

/* The same for ticks that it will get no sample for. */
void capture_default(struct tracer *tracer, struct tracee *tracee, const char *cause);

/* ticks.c */

/* Takes the tick that is due, after a gap for any that were missed. */
void tick_take(struct tracer *tracer);
void tick_skip(struct tracer *tracer, uint64_t ticks, const char *cause);

/* tracer.c: the body of the thread. It returns early to let the recorder be suspended. */
void *tracer_run(void *context);
