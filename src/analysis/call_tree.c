#include "analysis/call_tree.h"

static bool counts(const struct call_table *table, uint32_t row) {
    return row_weight(table, row) || row_amount(table, row, AMOUNT_CALLS);
}

void part_find_stacks(const struct call_table *table, const struct table_part *part,
                      struct subtree *stacks) {
    EACH_ROW (row, part) {
        if (counts(table, row))
            subtree_add(stacks, &table->stacks.tree, row_stack(table, row));
    }
}

static void group_rows(struct call_tree *tree, const id_list *used) {
    const struct call_table *table = tree->table;
    const struct tree *stacks = &table->stacks.tree;
    uint32_t *node_of_stack = TREE_COLUMN(stacks, uint32_t);
    tree->node_of_row = node_of_stack ? memory_new(table->part.end_row, sizeof(uint32_t)) : NULL;
    for (size_t i = 0; tree->node_of_row && i < used->count && !memory_has_failed(); i++) {
        uint32_t stack = used->items[i];
        node_of_stack[stack] =
            tree_child(&tree->nodes.tree, node_of_stack[tree_parent(stacks, stack)],
                       tree->functions.of_location[tree_item(stacks, stack)]);
    }
    for (uint32_t row = 1; tree->node_of_row && row < table->part.end_row; row++)
        tree->node_of_row[row] = counts(table, row) ? node_of_stack[row_stack(table, row)] : 0;
    free(node_of_stack);
}

bool call_tree_build(struct call_tree *tree, struct call_table *table, enum unnamed_code unnamed) {
    struct subtree used = {0};
    tree->table = table;
    part_find_stacks(table, &table->part, &used);
    if (function_table_build(&tree->functions, &table->stacks, &used.nodes, unnamed))
        group_rows(tree, &used.nodes);
    subtree_free(&used);
    pair_table_drop_index(&tree->nodes.tree.nodes);
    tree->is_outermost = tree_find_outermost(&tree->nodes.tree, NULL);
    return !memory_has_failed() && call_tree_add_up(tree);
}

static void add_up_calls(struct call_tree *tree) {
    const struct call_table *table = tree->table;
    uint64_t *times = TREE_COLUMN(&tree->nodes.tree, uint64_t);
    tree->calls =
        times ? memory_new((size_t)function_count(&tree->functions.list) + 1, sizeof *tree->calls)
              : NULL;
    for (uint32_t row = 1; tree->calls && row <= pair_count(&table->rows); row++) {
        uint32_t node = tree->node_of_row[row];
        struct call_totals *calls = &tree->calls[node_function_id(tree, node)];
        calls->count += row_amount(table, row, AMOUNT_CALLS);
        calls->sum_ns += row_amount(table, row, AMOUNT_CALLS_NS);
        calls->longest_ns = MAX(calls->longest_ns, row_amount(table, row, AMOUNT_LONGEST_NS));
        calls->self_ns += row_amount(table, row, MEASURE_CALL_TIME);
        calls->off_cpu_ns += row_amount(table, row, AMOUNT_OFF_CPU_NS);
        times[node] += row_amount(table, row, MEASURE_CALL_TIME);
    }
    if (tree->calls)
        tree_sum_up(&tree->nodes.tree, times);
    for (uint32_t node = 1; tree->calls && node <= tree_last(&tree->nodes.tree); node++)
        tree->calls[node_function_id(tree, node)].total_ns +=
            tree->is_outermost[node] ? times[node] : 0;
    free(times);
}

bool call_tree_add_up(struct call_tree *tree) {
    const struct call_table *table = tree->table;
    struct weighted_tree *nodes = &tree->nodes;
    if (!weighted_tree_start(nodes))
        return false;
    for (uint32_t row = 1; row <= pair_count(&table->rows); row++)
        nodes->self[tree->node_of_row[row]] =
            saturating_add(nodes->self[tree->node_of_row[row]], row_weight(table, row));
    tree->self = memory_new((size_t)function_count(&tree->functions.list) + 1, sizeof(uint64_t));
    tree->total = memory_new((size_t)function_count(&tree->functions.list) + 1, sizeof(uint64_t));
    if (!tree->self || !tree->total || !weighted_tree_finish(nodes))
        return false;
    for (uint32_t node = 1; node <= tree_last(&nodes->tree); node++) {
        tree->self[node_function_id(tree, node)] += nodes->self[node];
        tree->total[node_function_id(tree, node)] +=
            tree->is_outermost[node] ? nodes->total[node] : 0;
    }
    if (table->amounts[AMOUNT_CALLS].size)
        add_up_calls(tree);
    return !memory_has_failed();
}

id_list call_tree_rank_functions(const struct call_tree *tree) {
    id_list ids = ids_up_to(function_count(&tree->functions.list));
    rank_by_weight(&ids, tree->total);
    rank_by_weight(&ids, tree->self);
    return ids;
}

id_list call_tree_rank_calls(const struct call_tree *tree) {
    id_list ids = {0};
    uint32_t count = function_count(&tree->functions.list);
    uint64_t *times = tree->calls ? memory_new((size_t)count + 1, sizeof *times) : NULL;
    for (uint32_t id = 1; times && id <= count; id++) {
        times[id] = tree->calls[id].total_ns;
        if (tree->calls[id].count)
            VECTOR_PUSH(&ids, id);
    }
    if (times)
        rank_by_weight(&ids, times);
    free(times);
    return ids;
}

void call_tree_free(struct call_tree *tree) {
    function_table_free(&tree->functions);
    weighted_tree_free(&tree->nodes);
    free(tree->node_of_row);
    free(tree->is_outermost);
    free(tree->self);
    free(tree->total);
    free(tree->calls);
}
