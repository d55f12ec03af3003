/* How a fault's instruction is drawn: a way to count through a run, and how far that goes. */
#pragma once

#include "inject/walk.h"

enum { MOST_MEASURED_CALLS = 256 };

enum draw_method {
    DRAW_BY_TIME,
    DRAW_BY_SAMPLES, /* that find the function on the stack */
    DRAW_BY_STEPS,   /* from the start */
    DRAW_BY_CALLS,   /* and steps from there */
};

struct draw {
    enum draw_method method;
    uint64_t span_ns; /* of the run, or between samples */
    uint64_t samples, calls;
    uint64_t steps; /* of the run, or of the measured calls */
    struct measured_call {
        uint32_t number, steps;
    } measured[MOST_MEASURED_CALLS];
    size_t measured_count;
    bool knows_function, knows_variable;
    bool has_entry;  /* which a function that is always inlined has not */
    bool is_counted; /* every instruction that can be drawn has been */
    bool is_partial; /* some cannot be drawn */
    bool is_settled; /* or else a run without a fault has to measure it */
};

/* The first guess, for a golden run of that length. */
struct draw draw_propose(const struct debuggee *debuggee, uint64_t spent_ns);

/* Counts through a run that has just started. It settles the draw, or proposes another. */
void draw_measure(struct debuggee *debuggee, struct draw *draw, uint64_t spent_ns);

/*
 * Takes a run that has just started to a random instruction. False if it did not get there, and a
 * fresh start then keeps the draw even. `lateness` is 0 while those can be afforded; as it grows,
 * evenness gives way to getting there.
 */
bool draw_reach(struct walk *walk, const struct draw *draw, struct random_stream *random,
                unsigned lateness);

/* For when runs keep ending before their moment, since the golden runs were slowed. */
void draw_shorten(struct draw *draw, uint64_t spent_ns);

/* Goes on to the next instruction within the plan's function, unless it is at one. */
bool draw_enter_function(struct walk *walk, const struct draw *draw);
