#include "analysis/neighbours.h"

#include "analysis/names.h"

/* The nodes that have weight, in the order that the rows lead to them, which settles ties. */
static struct ranking nodes_by_row(struct function_table *table) {
    struct ranking nodes = {0};
    struct memo met = {0};
    for (size_t i = 0; i < profile_row_count(table->profile) && !memory_has_failed(); i++) {
        const struct profile_row *row = profile_row_at(table->profile, i);
        const struct tree_node *node = row->weight ? tree_node_of(table, row->key.stack) : NULL;
        for (; node && node->key.parent; node = node->key.parent) {
            bool *was_met = MEMO(&met, bool, node);
            if (!was_met || *was_met)
                break;
            *was_met = true;
            VECTOR_PUSH(&nodes, node);
        }
    }
    memo_free(&met);
    return nodes;
}

/* The function that a node shows to be a neighbour, or NULL. */
static const struct function *neighbour_at(const struct tree_node *node, const bool *matches,
                                           enum direction direction) {
    const struct function *caller = node->key.parent->key.function;
    const struct function *callee = node->key.function;
    if (direction == CALLERS)
        return matches[pool_id(callee)] ? caller : NULL;
    return matches[pool_id(caller)] ? callee : NULL;
}

static void add_neighbours(struct pool *totals, const struct function_table *table,
                           const struct ranking *nodes, const bool *matches,
                           enum direction direction) {
    struct lineage *lineage = tree_lineage(table);
    if (!lineage)
        return;
    for (size_t id = 1; id <= pool_count(&table->nodes); id++)
        lineage[id].kind = pool_id(neighbour_at(pool_at(&table->nodes, id), matches, direction));
    lineage_mark(lineage, pool_count(&table->nodes));
    VECTOR_EACH (each, nodes) {
        const struct tree_node *node = *each;
        const struct function *function = neighbour_at(node, matches, direction);
        struct neighbour_total *entry =
            function ? POOL_ENTRY(totals, struct neighbour_total, function) : NULL;
        if (entry && lineage[pool_id(node)].is_outermost)
            entry->total += node->total;
    }
    free(lineage);
}

static void add_own(struct neighbours *neighbours, const struct function_table *table,
                    const bool *matches) {
    size_t depth = 0;
    for (const struct tree_node *node = table->root.first_child; node;) {
        bool is_match = matches[pool_id(node->key.function)];
        neighbours->total += is_match ? node->total : 0;
        node = tree_next(node, !is_match, &depth);
    }
    VECTOR_EACH (each, &neighbours->matched)
        neighbours->self += ((const struct function *)*each)->self;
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
    struct ranking nodes = nodes_by_row(table);
    for (unsigned i = 0; i < DIRECTIONS && !memory_has_failed(); i++) {
        add_neighbours(&neighbours->totals[i], table, &nodes, matches, i);
        neighbours->ranked[i] = rank_entries(&neighbours->totals[i], heaviest_first);
    }
    add_own(neighbours, table, matches);
    VECTOR_FREE(&nodes);
    free(matches);
}

void neighbours_free(struct neighbours *neighbours) {
    VECTOR_FREE(&neighbours->matched);
    for (size_t i = 0; i < DIRECTIONS; i++) {
        pool_free(&neighbours->totals[i]);
        VECTOR_FREE(&neighbours->ranked[i]);
    }
}
