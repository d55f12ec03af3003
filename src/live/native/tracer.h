/*
 * The ptrace loop. It follows the threads, forks and execs of some processes, and hands each stop
 * to its client. Only the thread that seized them may use it. It lets go of them by ending: the
 * kernel then frees all that it traced, and wakes none of them, which PTRACE_DETACH would have to.
 */
#pragma once

#include "live/launch.h"
#include "live/native/code_map.h"
#include "live/native/transfers.h"

/* This and the next are the first members of structs of the client's. */
struct traced_process {
    struct code_map map;
    size_t threads;
    bool is_root;  /* tracer_attach() was asked for it */
    int memory_fd; /* which an exec makes empty; opened by the first rescan, or else -1 */
};

struct tracee {
    pid_t tid;
    struct traced_process *process; /* NULL once the thread has ended */
    bool is_seized;
    bool detaches; /* after each stop. It then reports nothing, so it needs tracee_rescan() */
    struct transfer *transfer;
};

enum stop_kind {
    STOP_SIGNAL,
    STOP_INTERRUPT, /* by tracee_interrupt(), or at a new thread's start */
    STOP_GROUP,     /* by SIGSTOP or its like */
    STOP_SYSTEM_CALL,
    STOP_CLONE, /* or a fork */
    STOP_EXEC,
};

struct ptrace_stop {
    struct tracee *tracee;
    enum stop_kind kind;
    int signal; /* that the thread gets when it resumes, or 0 */
    uint64_t seen_ns;
    bool has_state; /* it has none if it was killed just now */
    struct user_regs_struct state;
};

struct tracer;

struct tracer_client {
    size_t process_size, tracee_size;
    /* Calls tracer_resume(), or leaves the thread held, which ends tracer_serve(). */
    void (*stopped)(struct tracer *tracer, struct ptrace_stop *stop);
    /* `parent` is that of a new process, if it is traced. */
    void (*added)(struct tracer *tracer, struct tracee *tracee,
                  const struct traced_process *parent);
    /* If another thread called exec, the first died unreported, and that one took its id. */
    void (*executed)(struct tracer *tracer, struct tracee *leader, bool by_another);
    /* Before it is reaped, with a status as wait() gives it. It may be a child that is not traced.
     */
    void (*exited)(struct tracer *tracer, pid_t tid, int status);

    /* These may be NULL. */
    void (*refused)(struct tracer *tracer, pid_t child); /* which cannot be seized */
    void (*removed)(struct tracer *tracer, struct tracee *tracee);
    void (*release)(struct tracee *tracee); /* before it is freed */
};

/* A zeroed tracer needs its first members. It may be the first member of its client's struct. */
struct tracer {
    const struct tracer_client *client;
    struct launch *launch; /* which learns of its command's end */
    struct transfers *transfers;
    bool follows_children;
    bool kills_on_exit;      /* so that no tracee outlives us */
    bool catches_suspension; /* SIGTSTP sets `is_suspending`, and does not stop us */

    VECTOR(struct tracee *) tracees;
    struct pool by_tid;
    size_t roots; /* that have not ended */

    struct ptrace_stop stop; /* its tracee is NULL unless one is held */
    pid_t stepping;          /* a thread that resumes for one instruction only, or 0 */
    int signal_fd;
    bool has_more_stops, has_seen_exec, is_suspending;
    bool is_leaving; /* so no transfer may begin */
};

/* tracer.c: what the kernel reports. */

/* Blocks SIGCHLD, so call it before any other thread is started. */
void tracer_open(struct tracer *tracer);
void tracer_close(struct tracer *tracer);

/*
 * Waits for a stop or an exit until a time on clock_now(), and deals with all that there are until
 * then too. Returns whether `wake_fd`, which may be -1, can be read: that also ends the wait.
 */
bool tracer_serve(struct tracer *tracer, uint64_t until_ns, int wake_fd);

/* These do not wait. The first deals with a stop or an exit of that thread, if there is one. */
bool tracer_serve_thread(struct tracer *tracer, pid_t tid);
void tracer_serve_signalled(struct tracer *tracer);

/*
 * A stop cuts a system call short. So does an ignored signal, which only a traced thread ever gets.
 * This has the held thread restart its call, which has lasted `waited_ns`, and is then true; or
 * else begins a transfer if that is needed.
 */
bool tracer_repair_call(struct tracer *tracer, uint64_t waited_ns);

/* Whether the stop is of a kind that may need that. */
static inline bool stop_may_cut_call(const struct ptrace_stop *stop) {
    return stop->has_state && (stop->signal || stop->kind == STOP_INTERRUPT) &&
           (long)stop->state.orig_rax >= 0;
}

/* Lets the held thread go on, if there is one. */
void tracer_resume(struct tracer *tracer);

/* tracees.c: who is traced. */

/* Seizes a process with its threads and, if they are followed, its descendants. */
bool tracer_attach(struct tracer *tracer, pid_t pid, tracemill_error *error);

/* For a new thread of ours, after the one that had seized them has ended. */
void tracer_reattach(struct tracer *tracer);

struct tracee *tracee_find(const struct tracer *tracer, pid_t tid);

/* Asks a thread to stop. False if it cannot be asked. */
bool tracee_interrupt(struct tracer *tracer, struct tracee *tracee);

/* Looks for the threads, children and execs that a detached thread has not reported. */
void tracee_rescan(struct tracer *tracer, struct tracee *tracee);

/* It stays in the list, with no process, until the next sweep. */
void tracee_remove(struct tracer *tracer, struct tracee *tracee);
void tracer_sweep(struct tracer *tracer);

/* The rest is for tracer.c. */

/* For a thread that the kernel has seized for us. NULL if it is not to be followed. */
struct tracee *tracee_adopt(struct tracer *tracer, pid_t tid);
bool tracee_is_ours(pid_t tid);

/* `former_tid` is that of the thread that called exec, which now has the process's. */
void tracee_exec(struct tracer *tracer, struct tracee *leader, pid_t former_tid);
