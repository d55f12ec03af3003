/* Names for code that a program made itself, from the /tmp/perf-PID.map that its compiler writes.
 */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "model/sink.h"

/* A zeroed set needs only its first member. */
struct jit_names {
    time_t start; /* of the recording */
    struct pool by_pid;
    uint64_t round;
};

/* Lets the next lookups read the maps again, if they have changed. */
static inline void jit_names_refresh(struct jit_names *names) {
    names->round++;
}

/* NULL if it has none yet. It is valid until the next refresh. */
const char *jit_name(struct jit_names *names, pid_t pid, uint64_t address);

/* The pid of a process whose map has come to name code that had no name, or 0. */
pid_t jit_names_find_late(struct jit_names *names);

/* Writes a finished .tmill file anew, with those names. If that fails, the file is as it was. */
bool jit_names_add_late(struct jit_names *names, const char *path, tracemill_error *error);

void jit_names_free(struct jit_names *names);
