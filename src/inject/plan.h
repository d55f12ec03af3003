/* What a campaign is asked to do. docs/faults.md describes the behaviour. */
#pragma once

#include "live/program.h"

enum fault_site { SITE_REGISTER, SITE_RESULT, SITE_ADDRESS, SITE_MEMORY, FAULT_SITES };

enum fault_model {
    MODEL_BIT,
    MODEL_TWO_BITS,
    MODEL_RANDOM,
    MODEL_ZERO,
    MODEL_LOW16,
    MODEL_LOW8,
    FAULT_MODELS
};

/* The rates are of all but the last. */
enum outcome { OUTCOME_MASKED, OUTCOME_SDC, OUTCOME_CRASH, OUTCOME_HANG, OUTCOME_MISSED, OUTCOMES };

extern const char *const site_names[FAULT_SITES], *const model_names[FAULT_MODELS],
                                                      *const outcome_names[OUTCOMES];

struct injection;

struct inject_plan {
    struct live_program program; /* how to start it, and any exact fault */
    uint64_t runs, seed, jobs;
    enum fault_site site;
    enum fault_model model;
    const char *function, *variable, *check, *keep; /* each may be NULL */
    uint64_t timeout_ns;                            /* or UNKNOWN */
    const struct injection *replayed;               /* the fault to put in again, or NULL */
    bool is_confined;
};
