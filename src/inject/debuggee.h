/*
 * One run of the program under a debugger, native or GDB. Between calls one of its threads is held,
 * and that is the thread that they concern.
 */
#pragma once

#include "inject/fault.h"

enum { ENDING_BYTES = 128, MOST_CANDIDATES = 256 };

/* Where a thread is. Longer texts are cut. */
struct spot {
    uint64_t thread; /* from 1, in the order of their starts */
    uint64_t address;
    char function[1024], instruction[256];
};

struct candidates {
    char names[MOST_CANDIDATES][REGISTER_NAME_BYTES];
    size_t count;
};

struct debuggee {
    const struct debuggee_ops *ops;
    const struct inject_plan *plan;

    /* These are of the present run. */
    const int *streams;
    tracemill_error *error;
    struct dice threads;
    uint64_t deadline_ns;      /* on clock_now(); nothing goes on after it */
    uint64_t spent_ns;         /* on the clock that run_for() goes by; known once it has ended */
    bool knows_function;       /* that run_to_call() was asked for */
    char ending[ENDING_BYTES]; /* as NOTE_ENDED has it; empty unless it has ended */
};

struct debuggee_ops {
    uint64_t finest_ns;  /* the shortest time that run_for() can keep to */
    uint64_t most_stops; /* steps or breakpoints that a run can afford */

    /* These return false if the program has ended, or cannot be held. */
    bool (*start)(struct debuggee *debuggee);
    bool (*run_for)(struct debuggee *debuggee, uint64_t ns);
    bool (*step)(struct debuggee *debuggee);
    /* The same, and it lists the registers that the instruction wrote. */
    bool (*step_for_results)(struct debuggee *debuggee, struct candidates *written);
    /* Returns how many of the calls it saw. With all, it is at the last one's first instruction. */
    uint64_t (*run_to_call)(struct debuggee *debuggee, const char *function, uint64_t calls);
    void (*run_to_end)(struct debuggee *debuggee);

    void (*locate)(struct debuggee *debuggee, struct spot *spot);
    bool (*is_within)(struct debuggee *debuggee, const char *function);
    void (*list_general)(struct debuggee *debuggee, struct candidates *general);
    /* Those that form an address of the next instruction's. */
    void (*list_addressing)(struct debuggee *debuggee, struct candidates *addressing);
    struct register_value (*read)(struct debuggee *debuggee, const char *name);
    void (*write)(struct debuggee *debuggee, const char *name, const struct register_value *value);

    /* After any start(), even one that failed. It ends every process of the run. */
    void (*end)(struct debuggee *debuggee);
};

/* A debuggee serves one run after another, and lasts as long as its process. NULL on failure. */
struct debuggee *native_debuggee_open(tracemill_error *error);
struct debuggee *gdb_debuggee_open(void);

/* Says that the program has no such function. Returns false. */
bool fail_for_function(tracemill_error *error, const char *function);

/* Adds a name once. */
void candidates_add(struct candidates *candidates, struct span name);
