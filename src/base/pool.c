#include "base/pool.h"

#define XXH_INLINE_ALL /* keys are short, so a call would cost as much as the hash */
#include <xxhash.h>

struct pool_slot {
    uint32_t hash;
    void *entry;
};

/* The slot that holds the key, or the free one where it belongs. */
static inline struct pool_slot *probe(const struct pool *pool, uint32_t hash, struct span key) {
    for (size_t at = hash;; at++) {
        struct pool_slot *slot = &pool->slots[at & (pool->slot_count - 1)];
        if (!slot->entry || (slot->hash == hash && span_equal(pool_span(slot->entry), key)))
            return slot;
    }
}

static bool grow(struct pool *pool) {
    size_t count = pool->slot_count ? 2 * pool->slot_count : 16;
    struct pool_slot *slots = memory_new(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t old = 0; old < pool->slot_count; old++) {
        if (!pool->slots[old].entry)
            continue;
        size_t at = pool->slots[old].hash & (count - 1);
        while (slots[at].entry)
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
    return probe(pool, hash, (struct span){key, key_size})->entry;
}

void *pool_append(struct pool *pool, const void *key, size_t key_size, size_t entry_size) {
    struct pool_header *header =
        arena_alloc(&pool->arena, sizeof *header + MAX(entry_size, key_size + 1));
    if (!header || !VECTOR_RESERVE(&pool->entries, pool->entries.count + 1))
        return NULL;
    pool->entries.items[pool->entries.count++] = header + 1;
    *header = (struct pool_header){(uint32_t)pool_count(pool), (uint32_t)key_size};
    return key_size ? memcpy(header + 1, key, key_size) : header + 1;
}

void *pool_add(struct pool *pool, const void *key, size_t key_size, size_t entry_size) {
    if (3 * pool->slots_used >= 2 * pool->slot_count && !grow(pool))
        return NULL;
    uint32_t hash = (uint32_t)XXH3_64bits(key, key_size);
    struct pool_slot *slot = probe(pool, hash, (struct span){key, key_size});
    if (slot->entry)
        return slot->entry;
    void *entry = pool_append(pool, key, key_size, entry_size);
    *slot = (struct pool_slot){hash, entry};
    pool->slots_used += entry != NULL;
    return entry;
}

void pool_free(struct pool *pool) {
    arena_free(&pool->arena);
    VECTOR_FREE(&pool->entries);
    free(pool->slots);
    *pool = (struct pool){0};
}
