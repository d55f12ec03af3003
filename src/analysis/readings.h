/* The counters of a trace, summed up, and the energy that a battery's voltage and current give. */
#pragma once

#include "base/ranking.h"
#include "model/batch.h"
#include "model/cache.h"

struct reading_totals {
    struct reading_key {
        const char *name, *unit, *subject;
        const struct thread *thread;
        uintptr_t input;
    } key;
    uint64_t count;
    int64_t least, greatest;
    double sum;
};

/* Zeroed, they are empty. */
struct readings {
    struct tables tables;
    struct pool counters;
    struct cache known;

    /* A reading is the mean since the one before. The first is taken to cover as long as the
     * second. */
    double energy_mj;
    uint64_t energy_ns; /* that this was used over */
    uint32_t input;
    int64_t voltage;
    uint64_t currents, last_ns;
    double first_mw;
};

/* Whether a reading is the mean since the one before. Any other holds until the next. */
bool reading_looks_back(const struct detail *counter);

void readings_add(struct readings *readings, const struct batch *batch);

/* Those of the whole system first; then by subject, and then by thread, the greatest first. */
struct ranking readings_rank(const struct readings *readings);

/* What a counter is about: its subject, or else its thread. Empty if it has neither. */
struct span reading_owner(const char *subject, const struct thread *thread, struct buffer *scratch);

static inline double reading_mean(const struct reading_totals *totals) {
    return totals->sum / (double)totals->count;
}

void readings_free(struct readings *readings);
