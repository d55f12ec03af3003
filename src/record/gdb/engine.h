/* Records through GDB: samples of any target that it can reach, and calls and steps. */
#pragma once

#include "live/gdb/target.h"
#include "record/recording.h"

bool gdb_record(struct recording *recording);

static inline struct recording *recording_of(const struct target *target) {
    return target->client.context;
}
