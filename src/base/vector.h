/* Typed growable arrays. A zeroed vector is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot be parenthesised */      \
        size_t count, capacity;                                                                    \
    }

/* Returns the array, moved if need be. On failure it and its capacity stay as they were. */
void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `total` items; false if there is no memory. */
#define VECTOR_RESERVE(vector, total)                                                              \
    ((total) <= (vector)->capacity ||                                                              \
     ((vector)->items =                                                                            \
          vector_grow((vector)->items, &(vector)->capacity, total, sizeof *(vector)->items),       \
      (total) <= (vector)->capacity))

/* Appends an item, or drops it if there is no memory: see base/memory.h. */
#define VECTOR_PUSH(vector, ...)                                                                   \
    do {                                                                                           \
        if (VECTOR_RESERVE(vector, (vector)->count + 1))                                           \
            (vector)->items[(vector)->count++] = __VA_ARGS__;                                      \
    } while (0)

static inline void *vector_last(void *items, size_t count, size_t item_size) {
    if (count && !items)
        __builtin_unreachable(); /* for static analysis */
    return count ? (char *)items + (count - 1) * item_size : NULL;
}

/* NULL if the vector is empty. */
#define VECTOR_LAST(vector)                                                                        \
    ((__typeof__((vector)->items + 0))vector_last((void *)(vector)->items, (vector)->count,        \
                                                  sizeof *(vector)->items))

/* `item` points at each element in turn. The loop must not grow the vector. */
#define VECTOR_EACH(item, vector)                                                                  \
    for (__typeof__((vector)->items + 0)(item) = (vector)->items;                                  \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define VECTOR_SORT(vector, compare)                                                               \
    do {                                                                                           \
        if ((vector)->count > 1)                                                                   \
            qsort((void *)(vector)->items, (vector)->count, sizeof *(vector)->items, compare);     \
    } while (0)

#define VECTOR_FREE(vector)                                                                        \
    (free((void *)(vector)->items), (vector)->items = NULL,                                        \
     (vector)->count = (vector)->capacity = 0)

/* Of items that are sorted by their first member, a uint64_t: how many have it at most `key`. */
static inline size_t vector_count_up_to(const void *items, size_t count, size_t item_size,
                                        uint64_t key) {
    const char *base = items;
    size_t low = 0;
    /* With no branch to mispredict, both of the next probes can be fetched ahead. */
    for (size_t half; (half = count / 2); count -= half) {
        __builtin_prefetch(base + (low + half / 2) * item_size);
        __builtin_prefetch(base + (low + half + half / 2) * item_size);
        low += *(const uint64_t *)(const void *)(base + (low + half) * item_size) <= key ? half : 0;
    }
    return count ? low + (*(const uint64_t *)(const void *)(base + low * item_size) <= key) : 0;
}

#define VECTOR_COUNT_UP_TO(vector, key)                                                            \
    vector_count_up_to((vector)->items, (vector)->count, sizeof *(vector)->items, key)

/* Three-way comparison for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
