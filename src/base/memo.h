/* A value for each entry of a pool, found by the entry's number. Values start as zeros. */
#pragma once

#include "base/pool.h"

struct memo {
    char *values;
    size_t size, zeroed, capacity; /* in bytes */
};

bool memo_zero_ahead(struct memo *memo, size_t size);

static inline void *memo_at(struct memo *memo, size_t id, size_t value_size) {
    size_t end = (id + 1) * value_size;
    if (end > memo->size) {
        if (end > memo->zeroed && !memo_zero_ahead(memo, end))
            return NULL;
        memo->size = end;
    }
    return memo->values + id * value_size;
}

/* The value for `entry`, valid until the next lookup. NULL if there is no memory. */
#define MEMO(memo, type, entry) ((type *)memo_at(memo, pool_id(entry), sizeof(type)))

#define MEMO_AT(memo, type, id) ((type *)memo_at(memo, id, sizeof(type)))

/* One more than the highest number that has a value. */
#define MEMO_COUNT(memo, type) ((memo)->size / sizeof(type))

/* The same for reading: a value that was never asked for is 0. */
#define MEMO_GET(memo, type, id)                                                                   \
    ((memo)->values && (id) < MEMO_COUNT(memo, type)                                               \
         ? ((const type *)(const void *)(memo)->values)[id]                                        \
         : 0)

static inline void memo_clear(struct memo *memo) {
    memo->size = memo->zeroed = 0;
}

void memo_free(struct memo *memo);
