/* A value for each entry of a pool, found by the entry's number. Values start as zeros. */
#pragma once

#include "base/pool.h"

struct memo {
    char *values;
    size_t size, capacity; /* in bytes */
    uint64_t generation;
};

bool memo_extend(struct memo *memo, size_t size);

static inline void *memo_at(struct memo *memo, size_t id, size_t value_size) {
    size_t end = (id + 1) * value_size;
    return end <= memo->size || memo_extend(memo, end) ? memo->values + id * value_size : NULL;
}

/* The value for `entry`, valid until the next lookup. NULL if there is no memory. */
#define MEMO(memo, type, entry) ((type *)memo_at(memo, pool_id(entry), sizeof(type)))

#define MEMO_AT(memo, type, id) ((type *)memo_at(memo, id, sizeof(type)))

static inline void memo_clear(struct memo *memo) {
    memo->size = 0;
}

/* Forgets everything if the pool has restarted since the last call, and says whether it had. */
static inline bool memo_follow(struct memo *memo, uint64_t generation) {
    bool restarted = memo->generation != generation;
    memo->generation = generation;
    if (restarted)
        memo_clear(memo);
    return restarted;
}

void memo_free(struct memo *memo);
