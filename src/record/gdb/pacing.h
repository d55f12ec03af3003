/* The period at which samples pause a program for under a fifth of the time. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

enum {
    PAUSES_KEPT = 3,
    PAUSES_IN_A_PERIOD = 5,
    AFTER_SLOWING = 6,
    AFTER_RECOVERING = 7 /* more, so that the rate does not swing back at once */
};

/* Zeroed, it needs only the period that was asked for. */
struct pacing {
    uint64_t shortest_ns;
    uint64_t pauses_ns[PAUSES_KEPT]; /* the latest */
    uint64_t count, paused_ns;       /* of all */
};

static inline void pacing_add(struct pacing *pacing, uint64_t pause_ns) {
    pacing->pauses_ns[pacing->count++ % PAUSES_KEPT] = pause_ns;
    pacing->paused_ns += pause_ns;
}

/* The middle one of the latest pauses, since a single slow one tells nothing. */
static inline uint64_t pacing_usual_pause(const struct pacing *pacing) {
    const uint64_t *pauses = pacing->pauses_ns;
    return MAX(MIN(pauses[0], pauses[1]), MIN(MAX(pauses[0], pauses[1]), pauses[2]));
}

/* The period to go on with, after `elapsed_ns` of recording: the shortest, times a power of 2. */
static inline uint64_t pacing_period(const struct pacing *pacing, uint64_t period_ns,
                                     uint64_t elapsed_ns) {
    uint64_t usual_ns = pacing_usual_pause(pacing);
    if (usual_ns * PAUSES_IN_A_PERIOD > period_ns &&
        pacing->paused_ns * AFTER_SLOWING > elapsed_ns) {
        while (usual_ns * AFTER_SLOWING > period_ns)
            period_ns *= 2;
    }
    while (period_ns > pacing->shortest_ns && usual_ns * AFTER_RECOVERING <= period_ns / 2)
        period_ns /= 2;
    return period_ns;
}
