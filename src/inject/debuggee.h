/*
 * One run of the program under a debugger, native or GDB. Between calls one of its threads is held,
 * and that is the thread that they concern.
 */
#pragma once

#include "inject/fault.h"
#include "live/place.h"

enum { ENDING_BYTES = 128, MOST_CANDIDATES = 256, LABEL_BYTES = 256 };

/* Where a thread is. Longer texts are cut. */
struct position {
    uint64_t thread; /* from 1, in the order of their starts */
    uint64_t address;
    char function[1024], instruction[256];
};

struct candidates {
    char names[MOST_CANDIDATES][REGISTER_NAME_BYTES];
    size_t count;
};

struct general_registers {
    struct candidates names;
    uint64_t values[MOST_CANDIDATES];
};

/* A stretch of writable memory. */
struct memory_region {
    uint64_t from, to;
    uint64_t bytes_in_use;
    char label[LABEL_BYTES]; /* "[heap]", or the name of its file or section in brackets */
};

typedef VECTOR(struct memory_region) region_list;

/* Those that inject/trampoline.h can write code for. */
enum instruction_set { OTHER_INSTRUCTIONS, X86_64_INSTRUCTIONS, THUMB_2_INSTRUCTIONS };

struct debuggee {
    const struct debuggee_ops *ops;
    const struct inject_plan *plan;

    /* These are of the present run. */
    const int *streams;
    tracemill_error *error;
    struct random_stream threads;
    uint64_t deadline_ns;      /* on clock_now(); nothing goes on after it */
    uint64_t spent_ns;         /* on the clock that run_for() goes by; known once it has ended */
    char ending[ENDING_BYTES]; /* as NOTE_ENDED has it; empty unless it has ended */
    bool was_disturbed;        /* a stop cut a system call short, so the run says nothing */
    bool has_jumped;           /* in the last step(), in a way that another may not repeat */
    bool knows_place;          /* that run_to() or is_at() was asked for */
    uint64_t only_thread;      /* that run_to() watches, or 0 for all */
    uint32_t expected_code;    /* at a PLACE_INSTRUCTION once its module is loaded, or 0 for any */

    /* start() sets these. */
    enum instruction_set instructions;
    size_t word_bytes;
    bool is_big_endian;
    uint64_t remote_stack_start; /* the stack pointer that a remote target began with */
};

struct debuggee_ops {
    uint64_t finest_ns;    /* the shortest time that run_for() can keep to */
    uint64_t most_stops;   /* steps or breakpoints that a run can afford */
    unsigned fresh_starts; /* that a run can afford, to draw a moment again */

    /* These return false or 0 if the program has ended, or cannot be held. */
    bool (*start)(struct debuggee *debuggee);
    bool (*run_for)(struct debuggee *debuggee, uint64_t ns);
    /* Takes from 1 to `most` steps, and returns how many. */
    uint64_t (*step)(struct debuggee *debuggee, uint64_t most);
    /* Takes one, and lists the registers that the instruction wrote. */
    bool (*step_for_results)(struct debuggee *debuggee, struct candidates *written);
    /* Returns how often it came to the place. If that is `times`, it is held there. */
    uint64_t (*run_to)(struct debuggee *debuggee, const struct place *place, uint64_t times);
    /* Lets go of the program, unless its end can be seen only by watching it. */
    void (*run_to_end)(struct debuggee *debuggee);

    uint64_t (*address)(struct debuggee *debuggee);
    pid_t (*tid)(struct debuggee *debuggee); /* 0 on a remote target */
    void (*locate)(struct debuggee *debuggee, struct position *position);
    bool (*is_at)(struct debuggee *debuggee, const struct place *place);
    bool (*is_within)(struct debuggee *debuggee, const char *function);
    const module_list *(*modules)(struct debuggee *debuggee);

    void (*read_general)(struct debuggee *debuggee, struct general_registers *general);
    /* Those that form an address of the instruction that locate() has just read. */
    void (*list_addressing)(struct debuggee *debuggee, struct candidates *addressing);
    struct register_value (*read)(struct debuggee *debuggee, const char *name);
    void (*write)(struct debuggee *debuggee, const char *name, const struct register_value *value);

    /* Only for a remote target: /proc tells of any other. */
    void (*list_sections)(struct debuggee *debuggee, region_list *writable);
    /* Returns how many bytes it read: it stops where the memory does. */
    size_t (*read_memory)(struct debuggee *debuggee, uint64_t address, void *into, size_t size);
    bool (*write_memory)(struct debuggee *debuggee, uint64_t address, struct span bytes);

    /* After any start(), even one that failed. It ends every process of the run. */
    void (*end)(struct debuggee *debuggee);
};

/* A debuggee serves one run after another, and lasts as long as its process. NULL on failure. */
struct debuggee *native_debuggee_open(tracemill_error *error);
struct debuggee *gdb_debuggee_open(void);

/* Says that the program has no such place. Returns false. */
bool fail_for_place(tracemill_error *error, const struct place *place);

/* Adds a name once. */
void candidates_add(struct candidates *candidates, struct span name);

/* For a register of at most 64 bits. */
uint64_t debuggee_get(struct debuggee *debuggee, const char *name);
void debuggee_set(struct debuggee *debuggee, const char *name, uint64_t number);
