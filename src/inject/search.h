/* Finds the moment of the plan's replayed fault again. */
#pragma once

#include "inject/injection.h"
#include "inject/trampoline.h"

enum search_stage {
    SEARCH_EXACTLY,
    /* If that fails, two runs show which registers vary, such as one that holds the time. */
    SEARCH_FIRST_PROBE,
    SEARCH_SECOND_PROBE,
    SEARCH_LOOSELY,
    SEARCH_FOUND,
    SEARCH_FAILED,
    SEARCH_TIMED_OUT,
};

/* What runs without a fault have shown of the moment. Zeroed terms are at the first stage. */
struct search_terms {
    enum search_stage stage;
    uint64_t ignored; /* a bit for each register that is not compared */
    bool is_loose;
    uint64_t match; /* from 1, which of the passes with those registers it is */
    struct moment probed;
};

/* Takes a run that has just started through the present stage, and sets the next. */
void search_survey(struct debuggee *debuggee, struct search_terms *terms);

/* One run's way to the moment. A zeroed search needs only its first two members. */
struct search {
    struct debuggee *debuggee;
    const struct search_terms *terms;
    uint64_t stops, matches;
    uint64_t most_stops; /* or 0 for any number */
    uint64_t steps;      /* since the last of the matches that the terms ask for */
    struct trampoline trampoline;
};

/*
 * Runs to where the fault goes in, and says where its instruction was. False at the end, and at a
 * breakpoint of another's, from which it can go on.
 */
bool search_reach(struct search *search, struct position *position);

/* For a caller that takes steps itself: whether the last one led to where the fault goes in. */
bool search_notice_step(struct search *search);
