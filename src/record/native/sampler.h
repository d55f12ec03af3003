/* The state of the thread that watches the programs. No other may use ptrace on them. */
#pragma once

#include "live/native/stack_memory.h"
#include "live/native/tracer.h"
#include "record/native/entry_queue.h"
#include "record/recording.h"
#include "record/schedule.h"

struct sampled_process {
    struct traced_process traced;
    const char *name;
    bool is_foreign;
};

/* A wait whose stack needed the thread's registers, kept in case it comes back there. */
struct known_wait {
    struct registers registers;
    uint64_t stack_hash;
};

enum { KNOWN_WAITS = 4 };

struct sampled_thread {
    struct tracee tracee;
    struct identity who;
    struct thread_files files;
    uint64_t named_ns;

    bool is_interrupted, is_suspended; /* by us, and not yet stopped; by SIGSTOP or its like */
    uint64_t signal_debt_ns;

    /* Its latest sample. */
    unwound_stack frames;
    uint16_t flags;
    struct entry_position run;
    /* Ticks that it has no sample for yet. It runs none of its own code until it has. */
    VECTOR(uint64_t) pending;
    uint16_t pending_state;
    uint64_t interrupted_ns;

    uint64_t timeslices_at_sample; /* if it was waiting then, and otherwise 0 */
    uint64_t timeslices_at_wait, wait_seen_ns;
    struct interval stack; /* the addresses that its stack is known to have */
    unsigned holds;        /* for how many samples more a copy of that is not to be trusted */
    struct known_wait known_waits[KNOWN_WAITS];
    size_t waits_met;
};

struct sampler {
    struct tracer tracer;
    struct recording *recording;
    const struct record_plan *plan;
    struct memory_account account;
    tracemill_error error;
    struct entry_queue queue;
    enum writer_state writer_state;
    struct code_store store;
    struct schedule schedule;

    struct stack_memory memory;
    struct map_view view;      /* that goes with a copy there */
    size_t interrupted;        /* threads that have yet to stop */
    bool has_asked_for_stops;  /* in this tick */
    uint64_t stops, paused_ns; /* of threads that were running */
    uint64_t ticks_with_stops;
    struct buffer scratch;
};

/* The time for a change in a process: no later than the first sample that can show it. */
static inline uint64_t sampler_change_time(const struct sampler *sampler) {
    uint64_t time_ns = live_run_time(&sampler->recording->run, clock_now());
    return MIN(time_ns, sampler->schedule.start_ns);
}

static inline void thread_set_interrupted(struct sampler *sampler, struct sampled_thread *thread,
                                          bool is) {
    sampler->interrupted += (size_t)is - thread->is_interrupted;
    thread->is_interrupted = is;
    thread->interrupted_ns = clock_now();
}

static inline struct sampled_thread *sampled_thread_of(struct tracee *tracee) {
    return (struct sampled_thread *)tracee;
}

static inline struct sampled_process *sampled_process_of(const struct sampled_thread *thread) {
    return (struct sampled_process *)thread->tracee.process;
}

/* threads.c: the threads and processes that come and go. */

extern const struct tracer_client sampler_client;

void thread_read_name(struct sampler *sampler, struct sampled_thread *thread);

/* stops.c */

/* Asks a thread to stop. False if it cannot be asked. */
bool stops_request(struct sampler *sampler, struct sampled_thread *thread);

/* Takes any sample that is pending, and resumes the thread. */
void stops_answer(struct tracer *tracer, struct ptrace_stop *stop);

/* capture.c: one thread's stack. */

/* These two go before and after a stopped thread is resumed. The first says if the second must. */
bool capture_before_resuming(struct sampler *sampler, struct sampled_thread *thread,
                             const struct user_regs_struct *state);
void capture_after_resuming(struct sampler *sampler, struct sampled_thread *thread,
                            const struct user_regs_struct *state);

/* False if the stack is partial for want of registers. */
bool capture_waiting(struct sampler *sampler, struct sampled_thread *thread,
                     const struct blocked *blocked);

/* Queues its latest stack, in that state, for each tick that is pending. */
void capture_emit(struct sampler *sampler, struct sampled_thread *thread, uint16_t state);

/* The same for ticks that it will get no sample for. */
void capture_emit_gap(struct sampler *sampler, struct sampled_thread *thread, const char *cause);

/* ticks.c */

/* Takes the tick that is due, after a gap for any that were missed. */
void tick_take(struct sampler *sampler);
void tick_skip(struct sampler *sampler, uint64_t ticks, const char *cause);

/* sampler.c: the body of the thread. It returns early to let the recorder be suspended. */
void *sampler_run(void *context);
