/*
 * The one hash table: it keeps each distinct key once, at an address that never changes.
 *
 * An entry is a copy of its key, then a NUL, then zeros up to the size asked for. So a pool interns
 * strings, interns structs that have no padding, and serves as a map when the key is the first
 * member of a larger struct. Entries are numbered from 1 in order of arrival.
 */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

struct pool_header {
    uint32_t id, key_size;
};

struct pool {
    struct arena arena;
    VECTOR(void *) entries;
    struct pool_slot *slots;
    size_t slot_count, slots_used;
};

/* Finds or adds the entry. NULL if there is no memory. */
void *pool_add(struct pool *pool, const void *key, size_t key_size, size_t entry_size);
/* Adds an entry that the caller knows to be new, without hashing it. It will not be found. */
static inline void *pool_append(struct pool *pool, const void *key, size_t key_size,
                                size_t entry_size) {
    struct pool_header *header =
        arena_alloc(&pool->arena, sizeof *header + MAX(entry_size, key_size + 1));
    if (!header || !VECTOR_RESERVE(&pool->entries, pool->entries.count + 1))
        return NULL;
    pool->entries.items[pool->entries.count++] = header + 1;
    *header = (struct pool_header){(uint32_t)pool->entries.count, (uint32_t)key_size};
    return key_size ? memcpy(header + 1, key, key_size) : header + 1;
}

void *pool_find(const struct pool *pool, const void *key, size_t key_size);

/* Frees the table by which entries are found. They stay, but no more may be looked for. */
void pool_drop_index(struct pool *pool);
void pool_free(struct pool *pool);

/* For maps: the entry of type `type` whose first member equals `key`. */
#define POOL_ENTRY(pool, type, key) ((type *)pool_add(pool, &(key), sizeof(key), sizeof(type)))

static inline const char *pool_add_text(struct pool *pool, struct span text) {
    return pool_add(pool, text.data, text.size, 0);
}

static inline size_t pool_count(const struct pool *pool) {
    return pool->entries.count;
}

static inline void *pool_at(const struct pool *pool, size_t id) {
    return pool->entries.items[id - 1];
}

/* The number of an entry, or 0 for NULL. */
static inline uint32_t pool_id(const void *entry) {
    return entry ? ((const struct pool_header *)entry)[-1].id : 0;
}

static inline size_t pool_key_size(const void *entry) {
    return entry ? ((const struct pool_header *)entry)[-1].key_size : 0;
}

/* An interned string as a span, without measuring it; empty for NULL. */
static inline struct span pool_span(const char *text) {
    return (struct span){text ? text : "", pool_key_size(text)};
}
