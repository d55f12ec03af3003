/* All the threads and processes of a run, under ptrace. At most one thread is held at a time. */
#pragma once

#include "inject/debuggee.h"
#include "live/native/tracer.h"

enum { DEBUG_REGISTERS = 4 };

struct breakpoint_set {
    uint64_t addresses[DEBUG_REGISTERS];
    size_t count;
};

struct controlled_process {
    struct traced_process traced;
    uint64_t spent_ns;
    /* These belong to calls.c. */
    struct breakpoint_set wanted;
    uint64_t loader_hook;
    bool is_searched;
};

struct controlled_thread {
    struct tracee tracee;
    uint64_t ordinal;
    struct breakpoint_set armed;
};

enum halt { HALT_OTHER, HALT_ASKED, HALT_STEPPED, HALT_BREAKPOINT };

struct control {
    struct tracer tracer;
    struct debuggee *debuggee;
    struct launch launch;
    struct transfers transfers;
    enum halt halt; /* of the held thread */
    uint64_t threads_seen;
    uint64_t origin_ns; /* the processor time before the exec */
    uint64_t ended_ns;  /* that of the processes that have ended */
};

/* NULL if none is held. */
static inline struct controlled_thread *held_thread(const struct control *control) {
    return (struct controlled_thread *)control->tracer.stop.tracee;
}

static inline struct controlled_process *held_process(const struct control *control) {
    return (struct controlled_process *)control->tracer.stop.tracee->process;
}

/* Holds the program at its exec. */
bool control_start(struct control *control, struct debuggee *debuggee);

/* Resumes the held thread, and holds the next that stops. False at the deadline, or at the end. */
bool control_run(struct control *control, uint64_t deadline_ns);

/* False if anything but one instruction came of it. */
bool control_step(struct control *control);

/* Holds a running thread once the processes have had that much more processor time. */
bool control_run_for(struct control *control, uint64_t ns);

void control_end(struct control *control);
