/* The threads of a trace, each once, whatever it was renamed to. A zeroed roster is empty. */
#pragma once

#include "model/batch.h"
#include "model/cache.h"

/* What makes two descriptions one thread. Hashed as bytes. */
struct thread_key {
    uint64_t input, pid, tid;
    uint64_t name_id, process_id; /* only for a thread that has no id */
};

/* A pair of names that a thread has had. */
struct alias {
    const struct thread *description;
    const struct alias *earlier;
};

struct member {
    struct thread thread; /* under its latest names, so it changes as the trace is read */
    const struct alias *aliases;
};

struct roster {
    struct tables descriptions;
    struct pool members, by_key;
    struct pool seen;      /* each description, once for each input */
    struct pool last_user; /* of each description, in any input */
    struct arena aliases;
    struct cache known;
};

/*
 * The member that a description in an input stands for, or NULL for NULL. Two inputs share one
 * only if they describe it alike, since each may have numbered its threads from 1.
 */
const struct member *roster_add(struct roster *roster, uint32_t input, const struct thread *thread);

/* The same for a thread of a batch: one pointer, however it is renamed. */
const struct thread *roster_thread(struct roster *roster, const struct batch *batch,
                                   const struct thread *thread);

/* The member with those ids, or NULL. */
const struct member *roster_find(const struct roster *roster, uint32_t input, uint64_t pid,
                                 uint64_t tid);

/* The member for an entry of `by_key`. */
const struct member *roster_keyed(const struct thread_key *key);

/* For another trace, whose inputs are numbered anew. The members stay. */
void roster_restart(struct roster *roster);

void roster_free(struct roster *roster);
