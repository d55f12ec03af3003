#include "analysis/neighbours.h"

#include "analysis/names.h"

static void count_once(struct pool *totals, const struct function *function,
                       const struct profile_row *row) {
    struct neighbour_total *entry =
        function ? POOL_ENTRY(totals, struct neighbour_total, function) : NULL;
    if (entry && entry->counted_row != pool_id(row)) {
        entry->counted_row = pool_id(row);
        entry->total += row->weight;
    }
}

static void add_row(struct neighbours *neighbours, const bool *matches,
                    const struct tree_node *node, const struct profile_row *row) {
    const struct function *callee = NULL;
    bool has_match = false;
    for (; node && node->key.parent; callee = node->key.function, node = node->key.parent) {
        if (!matches[pool_id(node->key.function)])
            continue;
        has_match = true;
        neighbours->self += callee ? 0 : row->weight;
        count_once(&neighbours->totals[CALLEES], callee, row);
        count_once(&neighbours->totals[CALLERS], node->key.parent->key.function, row);
    }
    neighbours->total += has_match ? row->weight : 0;
}

static int heaviest_first(const void *left, const void *right) {
    const struct neighbour_total *a = RANKED(struct neighbour_total, left);
    const struct neighbour_total *b = RANKED(struct neighbour_total, right);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(pool_id(a), pool_id(b));
}

void neighbours_find(struct neighbours *neighbours, struct function_table *table,
                     const char *pattern) {
    bool *matches = memory_new(pool_count(&table->functions) + 1, sizeof *matches);
    if (!matches)
        return;
    for (size_t id = 1; id <= pool_count(&table->functions); id++) {
        const struct function *function = pool_at(&table->functions, id);
        matches[id] = function_matches(pattern, function->name) ||
                      span_is(function_label(function, &table->scratch), pattern);
        if (matches[id])
            VECTOR_PUSH(&neighbours->matched, function);
    }
    for (size_t i = 0; neighbours->matched.count && i < profile_row_count(table->profile); i++) {
        const struct profile_row *row = profile_row_at(table->profile, i);
        if (row->weight)
            add_row(neighbours, matches, tree_node_of(table, row->key.stack), row);
    }
    for (size_t i = 0; i < DIRECTIONS; i++)
        neighbours->ranked[i] = rank_entries(&neighbours->totals[i], heaviest_first);
    free(matches);
}

void neighbours_free(struct neighbours *neighbours) {
    VECTOR_FREE(&neighbours->matched);
    for (size_t i = 0; i < DIRECTIONS; i++) {
        pool_free(&neighbours->totals[i]);
        VECTOR_FREE(&neighbours->ranked[i]);
    }
}
