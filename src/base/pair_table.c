#include "base/pair_table.h"

struct pair_slot {
    uint32_t hash, id;
};

static uint32_t hash_of(struct pair pair) {
    uint64_t mixed = ((uint64_t)pair.item << 32 | pair.scope) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)((mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32);
}

static bool grow(struct pair_table *table) {
    size_t count = table->slot_count ? 2 * table->slot_count : 16;
    struct pair_slot *slots = memory_new(count, sizeof *slots);
    if (!slots)
        return false;
    memset(slots, 0, count * sizeof *slots); /* a fresh page that is read first faults twice */
    for (size_t old = 0; old < table->slot_count; old++) {
        if (!table->slots[old].id)
            continue;
        size_t at = table->slots[old].hash & (count - 1);
        while (slots[at].id)
            at = (at + 1) & (count - 1);
        slots[at] = table->slots[old];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
    return true;
}

uint32_t pair_append(struct pair_table *table, struct pair pair) {
    if (table->pairs.count == INT32_MAX)
        memory_note_failure();
    if (table->pairs.count == INT32_MAX || !VECTOR_RESERVE(&table->pairs, table->pairs.count + 1))
        return 0;
    table->pairs.items[table->pairs.count++] = pair;
    return pair_count(table);
}

static uint32_t add_hashed(struct pair_table *table, struct pair pair) {
    if (3 * table->slots_used >= 2 * table->slot_count && !grow(table))
        return 0;
    uint32_t hash = hash_of(pair);
    for (size_t at = hash;; at++) {
        struct pair_slot *slot = &table->slots[at & (table->slot_count - 1)];
        if (!slot->id) {
            *slot = (struct pair_slot){hash, pair_append(table, pair)};
            table->slots_used++;
            return slot->id;
        }
        if (slot->hash == hash && pair_at(table, slot->id).scope == pair.scope &&
            pair_at(table, slot->id).item == pair.item)
            return slot->id;
    }
}

uint32_t pair_add(struct pair_table *table, uint32_t scope, uint32_t item) {
    uint32_t *first = MEMO_AT(&table->first_of_item, uint32_t, item);
    if (!first)
        return 0;
    if (!*first)
        return *first = pair_append(table, (struct pair){scope, item});
    return pair_at(table, *first).scope == scope ? *first
                                                 : add_hashed(table, (struct pair){scope, item});
}

void pair_prefetch(const struct pair_table *table, uint32_t scope, uint32_t item) {
    if (table->slots)
        __builtin_prefetch(
            &table->slots[hash_of((struct pair){scope, item}) & (table->slot_count - 1)]);
}

void pair_table_drop_index(struct pair_table *table) {
    memo_free(&table->first_of_item);
    free(table->slots);
    table->slots = NULL;
    table->slot_count = table->slots_used = 0;
}

void pair_table_free(struct pair_table *table) {
    pair_table_drop_index(table);
    VECTOR_FREE(&table->pairs);
}
