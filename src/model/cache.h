/*
 * What is remembered about the entries of tables. A restart of the tables makes it void, so there
 * is no way to it but through these, which forget it then. Nothing else looks at generations.
 */
#pragma once

#include "base/memo.h"
#include "model/tables.h"

/* A zeroed cache is empty. */
struct cache {
    struct memo by_number;
    struct pool by_key;
    uint64_t generation;
};

/* For an owner that has something to settle before the cache forgets. */
static inline bool cache_is_stale(const struct cache *cache, const struct tables *tables) {
    return cache->generation != tables->generation;
}

static inline void cache_clear(struct cache *cache) {
    memo_clear(&cache->by_number);
    pool_free(&cache->by_key);
}

static inline void cache_follow(struct cache *cache, const struct tables *tables) {
    if (cache_is_stale(cache, tables))
        cache_clear(cache);
    cache->generation = tables->generation;
}

/* Values by the number of an entry. */
static inline struct memo *cache_memo(struct cache *cache, const struct tables *tables) {
    cache_follow(cache, tables);
    return &cache->by_number;
}

/* Values by a key of the owner's choice. */
static inline struct pool *cache_pool(struct cache *cache, const struct tables *tables) {
    cache_follow(cache, tables);
    return &cache->by_key;
}

/* The value for `entry`, valid until the next lookup. NULL if there is no memory. */
#define CACHED(cache, tables, type, entry) MEMO(cache_memo(cache, tables), type, entry)

static inline void cache_free(struct cache *cache) {
    memo_free(&cache->by_number);
    pool_free(&cache->by_key);
}
