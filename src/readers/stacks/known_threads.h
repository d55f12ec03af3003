/* What a debugger has said of each thread. It gives a number, an id and a name in different places.
 */
#pragma once

#include "base/pool.h"
#include "readers/gdb/console.h"

/* Zeroed threads are none. */
struct known_threads {
    struct pool by_number, by_tid, names;
};

void known_threads_learn(struct known_threads *known, const struct target_id *id);

/* With what is known in place of what it lacks. The name lasts until the threads are freed. */
struct target_id known_threads_complete(const struct known_threads *known, struct target_id id);

void known_threads_free(struct known_threads *known);
