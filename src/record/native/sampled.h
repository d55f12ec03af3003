/* What the sampler knows of each process and thread. Ticks go by the start of their period. */
#pragma once

#include "live/inspect.h"
#include "live/native/stack_memory.h"
#include "record/native/entry_queue.h"
#include "record/native/perf_ring.h"

struct sampled_process {
    struct code_map map;
    const char *name;
    uint64_t named_ns; /* on clock_now(), or 0 if the name is to be read */
    size_t threads;
    bool is_foreign;

    /* For one whose changes the kernel does not tell of. */
    uint64_t program_hash;
    uint64_t scanned_in; /* the last tick, counted from 1 */
};

/* With no frames, it stands for some place in the kernel. */
struct taken_stack {
    unwound_stack frames; /* innermost first */
    size_t kernel_frames;
    uint16_t flags;
    bool is_on_demand; /* so it may show the thread as it gets its processor back */
};

enum holder_source {
    HOLDER_UNKNOWN,
    HOLDER_OF_MUTEX,
    HOLDER_OF_RWLOCK,
    HOLDER_IN_FUTEX,
    HOLDER_OF_FILE
};

struct wait_reason {
    tracemill_wait_kind kind;
    struct buffer object;
    pid_t holder; /* or 0 */

    enum holder_source source; /* from which a change of the holder can be learnt */
    uint64_t place;            /* the lock's address, or the file's inode */
    bool is_shared;            /* between processes */
    uint64_t recheck_ns;       /* on clock_now(), for a file */

    int large_poll_set; /* a descriptor, plus 1, that is not worth reading again */
};

/* A wait that the thread has not run since. Its ticks are stored as one run. */
struct sleep {
    bool is_current;
    bool is_woken;    /* so it is queued, and still has this stack */
    bool was_polled;  /* at its last tick, so a wake would have shown */
    uint64_t from_ns; /* the first tick that is not yet stored */
    struct taken_stack stack;
    struct wait_reason reason;

    /* A page in which the kernel counts the thread's turns on a processor. It may be closed. */
    struct perf_ring wake_page;
    uint32_t wakes_seen;
    bool has_settled; /* a look has shown that it did not run before the page was opened */
    unsigned looks_awake;
};

/* The ticks at which it was ready to run. Their stack comes later. */
struct pending_ticks {
    VECTOR(uint64_t) times;
    size_t unstarted;      /* the first of them, which came before it ever ran */
    uint64_t requested_ns; /* on clock_now() */
    struct taken_stack stack;
    bool has_stack;           /* from this stretch of running */
    struct stack_piece outer; /* what its last whole stack had past its copy, if anything */
    unsigned outer_uses;      /* that it has left */

    /* For telling running from queued. */
    struct thread_times accounted;
    uint64_t woken_ticks; /* since then */
    double recent_queued_ns, recent_ready_ns;
    double
        queued_credit; /* the ticks that the scheduler says it was queued, less those stored so */
};

struct sample_timer {
    struct perf_ring ring;
    uint64_t period_ns;
    uint64_t count_ns; /* the processor time that it had counted when it last fired */
    uint64_t used_ns;  /* on clock_now() */
    bool has_lost;
};

enum timer_mode { TIMER_FIRES_ONCE, TIMER_REPEATS, TIMER_OF_PROCESSOR };

struct thread_timer {
    struct sample_timer own;
    enum timer_mode mode;
    bool is_armed;
    bool is_borrowed; /* `own` is its processor's, and has fired once, for it */
    unsigned loans;
    uint64_t armed_run_ns;
    unsigned busy_looks; /* in a row, at which it was running */
    unsigned hot_looks;  /* for which it still counts as one that switches all the time */
};

struct sampled_thread {
    struct sampled_process *process; /* NULL once it has ended */
    uint64_t next_tick_ns;           /* the first that is neither a sample, pending, nor a gap */
    struct sleep sleep;

    struct identity who;
    pid_t own_id; /* see thread_own_id(); 0 until it is needed */
    struct thread_files files;
    struct thread_times times;               /* at the last look */
    uint64_t looked_ns, named_ns, exited_ns; /* on clock_now(), or 0 */

    struct pending_ticks pending;
    struct thread_timer timer; /* of the native engine */
    bool is_interrupted;       /* by the ptrace engine, and not yet stopped */
    size_t stack_bytes;        /* that its last stack took up */

    struct interval gap; /* that is not yet stored */
    const char *gap_cause;
};
