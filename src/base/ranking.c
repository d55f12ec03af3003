#include "base/ranking.h"

struct ranking rank_entries(const struct pool *pool, int (*compare)(const void *, const void *)) {
    struct ranking ranking = {0};
    for (size_t id = 1; id <= pool_count(pool); id++)
        VECTOR_PUSH(&ranking, pool_at(pool, id));
    VECTOR_SORT(&ranking, compare);
    return ranking;
}

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const id_list *ids, const uint64_t *weights, unsigned shift,
                          uint32_t *sorted) {
    size_t next[DIGITS + 1] = {0};
    VECTOR_EACH (id, ids)
        next[(~weights[*id] >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    VECTOR_EACH (id, ids)
        sorted[next[(~weights[*id] >> shift) % DIGITS]++] = *id;
}

/* A radix sort, since qsort() would be a third of a large report's time. */
void rank_by_weight(id_list *ids, const uint64_t *weights) {
    uint32_t *sorted = ids->count > 1 ? memory_new(ids->count, sizeof *sorted) : NULL;
    uint64_t differing = 0;
    for (size_t i = 0; sorted && i < ids->count; i++)
        differing |= weights[ids->items[i]] ^ weights[ids->items[0]];
    while (differing) {
        unsigned shift = (unsigned)__builtin_ctzll(differing);
        sort_by_digit(ids, weights, shift, sorted);
        memcpy(ids->items, sorted, ids->count * sizeof *sorted);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    free(sorted);
}

static uint64_t key_at(const char *items, size_t index, size_t size) {
    return *(const uint64_t *)(const void *)(items + index * size);
}

static void order_keys(char *items, size_t count, size_t size) {
    id_list ids = ids_up_to((uint32_t)count);
    uint64_t *weights = memory_new(count + 1, sizeof *weights);
    char *copy = weights ? memory_resize(NULL, count * size) : NULL;
    if (copy) {
        memcpy(copy, items, count * size);
        VECTOR_EACH (id, &ids)
            weights[*id] = ~key_at(items, *id - 1, size);
        rank_by_weight(&ids, weights);
        for (size_t i = 0; i < ids.count; i++)
            memcpy(items + i * size, copy + (ids.items[i] - 1) * size, size);
    }
    free(copy);
    free(weights);
    VECTOR_FREE(&ids);
}

void sort_by_key(void *items, size_t count, size_t size,
                 int (*compare)(const void *, const void *)) {
    bool is_radix = count >= DIGITS / 4 && count <= UINT32_MAX;
    size_t in_order = 1;
    while (in_order < count && key_at(items, in_order - 1, size) <= key_at(items, in_order, size))
        in_order++;
    if (in_order < count && !is_radix) {
        qsort(items, count, size, compare);
        return;
    }
    if (in_order < count)
        order_keys(items, count, size);
    for (size_t from = 0, to = 1; from < count; from = to++) {
        while (to < count && key_at(items, to, size) == key_at(items, from, size))
            to++;
        if (to - from > 1)
            qsort((char *)items + from * size, to - from, size, compare);
    }
}

id_list ids_up_to(uint32_t last) {
    id_list ids = {0};
    if (VECTOR_RESERVE(&ids, (size_t)last))
        for (uint32_t id = 1; id <= last; id++)
            ids.items[ids.count++] = id;
    return ids;
}
