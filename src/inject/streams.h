/* The standard streams of a run. A thread drains what it writes, so that it never has to wait. */
#pragma once

#include <pthread.h>
#include <xxhash.h>

#include "base/error.h"

enum { OUTPUT, ERRORS, OUTPUTS };

struct digest {
    uint64_t size;
    XXH128_hash_t hash;
};

struct drain {
    int pipe;  /* its reading end */
    int store; /* a file for the first `room` bytes, or -1 */
    uint64_t room;
    uint64_t size;
    XXH3_state_t *hash;
    int failure; /* of a write to the store, as an errno */
};

struct streams {
    int standard[1 + OUTPUTS]; /* for the program */
    struct drain drains[OUTPUTS];
    int alarm; /* that tells the thread to end */
    bool is_draining;
    pthread_t thread;
};

/* Takes over `input`. The drains need their stores and their room, and the stores are emptied. */
bool streams_open(struct streams *streams, int input, tracemill_error *error);

/* Drops what has been written so far, which is a debugger's or a server's, and starts the thread.
 */
bool streams_begin(struct streams *streams, tracemill_error *error);

/* After any streams_open(), and once all the writers have ended. */
bool streams_close(struct streams *streams, struct digest digests[OUTPUTS], tracemill_error *error);

static inline bool digests_are_equal(struct digest a, struct digest b) {
    return a.size == b.size && XXH128_isEqual(a.hash, b.hash);
}
