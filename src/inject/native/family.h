/* All the threads and processes of a run, under ptrace. At most one thread is held at a time. */
#pragma once

#include "inject/subject.h"
#include "live/launch.h"
#include "live/native/code_map.h"
#include "live/native/transfers.h"

enum { DEBUG_REGISTERS = 4 };

struct breakpoint_set {
    uint64_t addresses[DEBUG_REGISTERS];
    size_t count;
};

struct relative {
    struct code_map map; /* its owner has the pid */
    uint64_t spent_ns;
    bool has_ended;
    /* These belong to calls.c. */
    struct breakpoint_set wanted;
    uint64_t loader_hook;
    bool is_searched;
};

struct member {
    pid_t tid;
    uint64_t ordinal;
    struct relative *process;
    struct transfer *transfer;
    struct breakpoint_set armed;
};

enum halt { HALT_OTHER, HALT_ASKED, HALT_STEPPED, HALT_BREAKPOINT, HALT_EXEC };

struct held {
    struct member *member; /* NULL if none is held */
    enum halt halt;
    int signal; /* that it is to get */
    bool is_suspended;
    struct user_regs_struct state;
};

struct family {
    struct subject *subject;
    struct launch launch;
    VECTOR(struct member) members;
    VECTOR(struct relative *) processes;
    uint64_t threads_seen, origin_ns;
    struct held held;
    pid_t stepping;
    struct transfers transfers;
};

/* A zeroed family needs only its subject. This holds the program at its exec. */
bool family_start(struct family *family);

/* Resumes the held thread, and holds the next that stops. False at the deadline, or at the end. */
bool family_run(struct family *family, uint64_t deadline_ns);

/* False if anything but one instruction came of it. */
bool family_step(struct family *family);

/* Holds a running thread once the processes have had that much more processor time. */
bool family_run_for(struct family *family, uint64_t ns);

void family_end(struct family *family);
