#include "base/pool.h"

#define XXH_INLINE_ALL /* keys are short, so a call would cost as much as the hash */
#include <xxhash.h>

/* Half the size of a slot with a pointer: most lookups in a large pool are of new keys. */
struct pool_slot {
    uint32_t hash, id;
};

/* The slot that holds the key, or the free one where it belongs. */
static inline struct pool_slot *probe(const struct pool *pool, uint32_t hash, struct span key) {
    for (size_t at = hash;; at++) {
        struct pool_slot *slot = &pool->slots[at & (pool->slot_count - 1)];
        if (!slot->id ||
            (slot->hash == hash && span_equal(pool_span(pool_at(pool, slot->id)), key)))
            return slot;
    }
}

static bool grow(struct pool *pool) {
    size_t count = pool->slot_count ? 2 * pool->slot_count : 16;
    struct pool_slot *slots = memory_new(count, sizeof *slots);
    if (!slots)
        return false;
    memset(slots, 0, count * sizeof *slots); /* a fresh page that is read first faults twice */
    for (size_t old = 0; old < pool->slot_count; old++) {
        if (!pool->slots[old].id)
            continue;
        size_t at = pool->slots[old].hash & (count - 1);
        while (slots[at].id)
            at = (at + 1) & (count - 1);
        slots[at] = pool->slots[old];
    }
    free(pool->slots);
    pool->slots = slots;
    pool->slot_count = count;
    return true;
}

void *pool_find(const struct pool *pool, const void *key, size_t key_size) {
    if (!pool->slot_count)
        return NULL;
    uint32_t hash = (uint32_t)XXH3_64bits(key, key_size);
    uint32_t id = probe(pool, hash, (struct span){key, key_size})->id;
    return id ? pool_at(pool, id) : NULL;
}

void *pool_add(struct pool *pool, const void *key, size_t key_size, size_t entry_size) {
    if (3 * pool->slots_used >= 2 * pool->slot_count && !grow(pool))
        return NULL;
    uint32_t hash = (uint32_t)XXH3_64bits(key, key_size);
    struct pool_slot *slot = probe(pool, hash, (struct span){key, key_size});
    if (slot->id)
        return pool_at(pool, slot->id);
    void *entry = pool_append(pool, key, key_size, entry_size);
    *slot = (struct pool_slot){hash, pool_id(entry)};
    pool->slots_used += entry != NULL;
    return entry;
}

void pool_drop_index(struct pool *pool) {
    free(pool->slots);
    pool->slots = NULL;
    pool->slot_count = pool->slots_used = 0;
}

void pool_free(struct pool *pool) {
    arena_free(&pool->arena);
    VECTOR_FREE(&pool->entries);
    free(pool->slots);
    *pool = (struct pool){0};
}
