/* The state of the thread that watches the programs, and the parts that it is made of. */
#pragma once

#include <poll.h>

#include "readers/perf_data/order.h"
#include "record/native/sampled.h"
#include "record/recording.h"
#include "record/schedule.h"

struct sampler;

/* What a thread has done since the look before. */
struct look {
    bool is_runnable;
    uint64_t elapsed_ns, run_ns, timeslices;
};

/* How an engine gets the stacks of threads that run. Any but `request` may be NULL. */
struct stack_source {
    /* After each look at a thread that has run. False if its pending ticks can get no stack. */
    bool (*request)(struct sampler *sampler, struct sampled_thread *thread, struct look look);
    /* These take the stacks that have come: for any thread, and for one. */
    void (*collect_any)(struct sampler *sampler);
    void (*collect)(struct sampler *sampler, struct sampled_thread *thread);
    /* Takes those up to a time on clock_now(), and lets go of all that the thread has. */
    void (*release)(struct sampler *sampler, struct sampled_thread *thread, uint64_t until_ns);
    /* Lets go of what has not been used since a time on clock_now(). */
    void (*trim)(struct sampler *sampler, uint64_t since_ns);
};

/* A process that the user named. */
struct root {
    pid_t pid;
    int fd;
    bool has_ended;
};

struct task_watch {
    VECTOR(struct perf_ring) rings; /* one for each processor; closed if that is offline */
    VECTOR(int) fds;                /* of the events that write there */
    struct record_queue queue;
    bool sees_kernel, sees_all_tasks; /* by our privileges */
};

struct known_holder {
    uint64_t tick, place;
    pid_t pid, holder;
};

struct file_locks {
    struct buffer text;
    uint64_t read_ns, next_ns; /* on clock_now() */
};

struct sampler {
    struct recording *recording;
    const struct record_plan *plan;
    const struct stack_source *source;
    struct memory_account account;
    tracemill_error error;
    struct entry_queue queue;
    enum writer_state writer_state;
    struct code_store store;

    struct schedule schedule;
    uint64_t tick_began_ns;    /* on clock_now() */
    struct interval last_tick; /* likewise; the last that is over */
    const char *skip_cause;    /* of the ticks since that one, or NULL */
    size_t next_sleeper;

    VECTOR(struct root) roots;
    VECTOR(struct sampled_process *) processes;
    VECTOR(struct sampled_thread *) threads;
    struct pool by_id;
    bool has_ended_threads;

    int signal_fd;
    bool is_suspending;
    VECTOR(struct pollfd) polled;

    struct task_watch tasks;
    VECTOR(struct sample_timer) processor_timers;
    uint64_t revisit_ns; /* on clock_now(): when to disarm timers that fire in vain; or UNKNOWN */
    size_t open_timers, wake_pages, most_wake_pages;

    size_t interrupted; /* threads that have yet to stop */
    uint64_t stops, paused_ns, ticks_with_stops, last_tick_with_stops;

    struct known_holder holders[16];
    struct file_locks file_locks;
    struct stack_memory memory;
    unwound_stack unwound;
    struct buffer scratch, wrapped_record;
};

/* The tick whose period has a time of clock_now(), but no later than the next to be taken. */
static inline uint64_t sampler_tick_at(const struct sampler *sampler, uint64_t clock_ns) {
    uint64_t time_ns = live_run_time(&sampler->recording->run, clock_ns);
    return MIN(time_ns - time_ns % sampler->plan->period_ns, sampler->schedule.start_ns);
}

/* The end of the period whose tick is being taken. */
static inline uint64_t sampler_tick_end(const struct sampler *sampler) {
    return sampler->schedule.start_ns + sampler->plan->period_ns;
}

static inline struct map_view sampler_view(struct sampler *sampler, struct sampled_process *process,
                                           pid_t tid, uint64_t clock_ns) {
    return code_map_view(&sampler->store, &process->map, tid, sampler_tick_at(sampler, clock_ns));
}

/* sampler.c: the body of the thread. It returns early to let the recorder be suspended. */
void *sampler_run(void *context);

/* threads.c: the threads and processes that are recorded. Times are on clock_now(). */

struct sampled_thread *thread_find(const struct sampler *sampler, pid_t tid);
struct sampled_process *process_find(const struct sampler *sampler, pid_t pid);

/* NULL if there is no memory. The parent may be NULL. */
struct sampled_process *process_add(struct sampler *sampler, pid_t pid,
                                    const struct sampled_process *parent, uint64_t clock_ns);
struct sampled_thread *thread_add(struct sampler *sampler, struct sampled_process *process,
                                  pid_t tid, uint64_t clock_ns);

void process_exec(struct sampler *sampler, struct sampled_process *process, uint64_t clock_ns);

/* Reads those of its names that may have changed. */
void thread_update_names(struct sampler *sampler, struct sampled_thread *thread);

/* Stores all that is known of its ticks so far, and waits for no more. */
void thread_settle(struct sampler *sampler, struct sampled_thread *thread, const char *cause);

/* It stays in the list, with no process, until the next sweep. */
void thread_end(struct sampler *sampler, struct sampled_thread *thread);
void threads_sweep(struct sampler *sampler);
void threads_free(struct sampler *sampler);

/* scan.c: finding them in /proc. */

/* Adds a process, with its threads and any descendants that are to be recorded. */
struct sampled_process *scan_new_process(struct sampler *sampler, pid_t pid);

/* For a thread that has run: looks for the threads, children and execs that it may have made. */
void scan_after(struct sampler *sampler, struct sampled_thread *thread);

/* After the kernel has lost records. */
void scan_all(struct sampler *sampler);

/* task_watch.c: the kernel's records of new threads, processes, programs, names and code. */

/* Fails, and says what to do, if the kernel refuses perf_event_open. */
bool task_watch_open(struct sampler *sampler, tracemill_error *error);

/* Has the kernel tell of a thread and all that it starts. False if it will not. */
bool task_watch_add(struct sampler *sampler, pid_t tid);

void task_watch_take(struct sampler *sampler);
void task_watch_close(struct sampler *sampler);

/* ticks.c */

#define RECORDER_WAS_LATE "the recorder was late"

/* Takes the tick that is due, and skips any that were missed. */
void tick_take(struct sampler *sampler);
void tick_skip_missed(struct sampler *sampler, const char *cause);

/* Does what is slow the first time, before the clock starts. */
void ticks_warm_up(struct sampler *sampler);

/* Accounts for the ticks that were skipped since a thread's last look. */
void tick_catch_up(struct sampler *sampler, struct sampled_thread *thread);

/* sleeps.c: threads that wait. */

void sleep_begin(struct sampler *sampler, struct sampled_thread *thread,
                 const struct blocked *blocked);

/* Adds the current tick, and any that were skipped, for a thread that has not run. */
void sleep_extend(struct sampler *sampler, struct sampled_thread *thread);

/* The same, but it also looks whether the thread has been woken. */
void sleep_poll(struct sampler *sampler, struct sampled_thread *thread);

/* For one that has run. The times are its new ones. */
void sleep_end(struct sampler *sampler, struct sampled_thread *thread, struct thread_times times);

/* Stores its ticks so far. */
void sleep_store(struct sampler *sampler, struct sampled_thread *thread);

void wake_page_open(struct sampler *sampler, struct sampled_thread *thread);
void wake_page_close(struct sampler *sampler, struct sampled_thread *thread);

/* False only if it has a wake page, which shows that it has not run since the last call. */
static inline bool may_have_run(struct sleep *sleep) {
    if (!sleep->wake_page.header)
        return true;
    uint32_t seen = sleep->wakes_seen;
    sleep->wakes_seen = __atomic_load_n(&sleep->wake_page.header->lock, __ATOMIC_ACQUIRE);
    return sleep->wakes_seen != seen;
}

/* wait_reasons.c, futexes.c and file_locks.c: what a thread waits for, and who holds that. */

/* Its stack must have been taken. */
void wait_reason_read(struct sampler *sampler, struct sampled_thread *thread,
                      const struct blocked *blocked);
tracemill_wait_kind futex_describe(struct sampler *sampler, struct sampled_thread *thread,
                                   const struct blocked *blocked);

/* As it is now, or 0 unless that is certain. */
pid_t wait_holder(struct sampler *sampler, struct sampled_thread *thread);
pid_t futex_holder(struct sampler *sampler, struct sampled_thread *thread);
pid_t file_lock_holder(struct sampler *sampler, struct sampled_thread *thread);

/* pending.c: threads that run, or are ready to. */

/* How some of the oldest pending ticks turned out. */
struct outcome {
    size_t ticks;
    size_t in_kernel;    /* the first of them; the rest get the pending stack */
    uint64_t stalled_ns; /* off the processor between the request and the stack, or UNKNOWN */
};

void pending_store(struct sampler *sampler, struct sampled_thread *thread, struct outcome outcome);

/* The time from the thread's request until a time on clock_now(), less our own. */
uint64_t pending_delay(const struct sampler *sampler, const struct sampled_thread *thread,
                       uint64_t clock_ns);

/* For when no stack will come. They get the last of this stretch of running, or are a gap. */
void pending_give_up(struct sampler *sampler, struct sampled_thread *thread, const char *cause);

/* timers.c and stops.c */

extern const struct stack_source stacks_by_timer, stacks_by_stop;

/* For when `revisit_ns` has come. */
void timers_revisit(struct sampler *sampler);

/* Takes the samples of a thread's own timer, up to a time on clock_now(). */
void timer_take_until(struct sampler *sampler, struct sampled_thread *thread, uint64_t until_ns);

/* Deals with the stops and exits that there are. It does not wait. */
void stops_serve(struct sampler *sampler);

/* capture.c: one stack, and its way into the queue. */

/* Adds the frames that the registers lead to in the sampler's `memory`. */
void capture_stack(struct sampler *sampler, struct sampled_thread *thread,
                   const struct registers *registers, bool is_64_bit, struct taken_stack *stack);

/* The same into its pending stack, for a thread that has run on since the copy was made. */
void capture_running(struct sampler *sampler, struct sampled_thread *thread,
                     const struct registers *registers, bool is_64_bit);

/* The reason may be NULL. */
void store_samples(struct sampler *sampler, const struct sampled_thread *thread,
                   struct interval ticks, uint16_t state, const struct taken_stack *stack,
                   const struct wait_reason *reason);

/* Gaps that follow one another are stored as one, by the next call or by the second function. */
void store_gap(struct sampler *sampler, struct sampled_thread *thread, struct interval ticks,
               const char *cause);
void store_open_gap(struct sampler *sampler, struct sampled_thread *thread);

extern const struct taken_stack stack_in_kernel;
