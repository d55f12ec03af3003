/*
 * Numbers pairs of numbers, from 1 in order of arrival. It is for tables of millions, such as the
 * nodes of a call tree, and takes a third of the memory that a pool would.
 *
 * An item is a small number, and most come in only one scope. So an item's first pair is found by
 * that number, and only its others are hashed.
 */
#pragma once

#include "base/memo.h"

struct pair {
    uint32_t scope, item;
};

/* A zeroed table is empty. */
struct pair_table {
    VECTOR(struct pair) pairs;
    struct memo first_of_item;
    struct pair_slot *slots;
    size_t slot_count, slots_used;
};

/* Finds or adds the pair. 0 if there is no memory. */
uint32_t pair_add(struct pair_table *table, uint32_t scope, uint32_t item);

/* Has the processor start to fetch what pair_add() of that pair will read. */
void pair_prefetch(const struct pair_table *table, uint32_t scope, uint32_t item);

/* Adds a pair that the caller knows to be new, and can find by itself: pair_add() will not. */
uint32_t pair_append(struct pair_table *table, struct pair pair);

static inline uint32_t pair_count(const struct pair_table *table) {
    return (uint32_t)table->pairs.count;
}

/* Pair 0 is two zeros. */
static inline struct pair pair_at(const struct pair_table *table, uint32_t id) {
    return id ? table->pairs.items[id - 1] : (struct pair){0, 0};
}

/* Frees what pairs are found by. They stay, but no more may be added. */
void pair_table_drop_index(struct pair_table *table);

void pair_table_free(struct pair_table *table);
