/* The random choices of a run, and what each model does to a register. */
#pragma once

#include "inject/plan.h"
#include "live/register_value.h"

struct dice {
    uint64_t state;
};

/* Each run has dice of its own for each purpose, so that no choice depends on timing. */
enum dice_purpose { FOR_MOMENT, FOR_THREAD, FOR_FAULT };

struct dice dice_for(uint64_t seed, uint64_t run, enum dice_purpose purpose);

/* Evenly from 0 to `count` - 1, or 0 if there is no such number. */
uint64_t dice_below(struct dice *dice, uint64_t count);

void fault_apply(enum fault_model model, struct dice *dice, struct register_value *value);
