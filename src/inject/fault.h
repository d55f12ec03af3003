/* What each model does to a register, or to a word of memory. */
#pragma once

#include "inject/plan.h"
#include "inject/random.h"
#include "live/register_value.h"

void fault_apply(enum fault_model model, struct random_stream *random,
                 struct register_value *value);
