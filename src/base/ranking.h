/* Things in an order. Free both kinds of list with VECTOR_FREE. */
#pragma once

#include "base/pool.h"

struct ranking {
    const void **items;
    size_t count, capacity;
};

struct ranking rank_entries(const struct pool *pool, int (*compare)(const void *, const void *));

/* For comparison functions of rank_entries(), which get pointers to the items. */
#define RANKED(type, item) (*(const type *const *)(item))

typedef VECTOR(uint32_t) id_list;

/* Sorts by `weights[id]`, heaviest first. Equal ones keep their order. */
void rank_by_weight(id_list *ids, const uint64_t *weights);

/* As qsort(), but faster, for items whose order is first of all that of a leading uint64_t. */
void sort_by_key(void *items, size_t count, size_t size,
                 int (*compare)(const void *, const void *));

#define VECTOR_SORT_BY_KEY(vector, compare)                                                        \
    sort_by_key((vector)->items, (vector)->count, sizeof *(vector)->items, compare)

/* The numbers from 1 to `last`. */
id_list ids_up_to(uint32_t last);
