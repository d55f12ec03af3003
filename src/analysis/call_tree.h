/* A call table by function: the tree of their calls, and each one's self and total. */
#pragma once

#include "analysis/call_table.h"
#include "analysis/function_table.h"

/* What the calls of a function add up to. */
struct call_totals {
    uint64_t count, sum_ns, longest_ns;
    uint64_t total_ns;            /* of the outermost of recursive calls */
    uint64_t self_ns, off_cpu_ns; /* the second is a part of the first */
};

/* A zeroed tree is empty. */
struct call_tree {
    struct call_table *table;
    struct function_table functions;
    struct weighted_tree nodes; /* their items are functions */
    uint32_t *node_of_row;      /* 0 for a row that has neither weight nor calls */
    bool *is_outermost;         /* for each node: see tree_find_outermost() */

    /* For each function. Recursion counts once towards a total. */
    uint64_t *self, *total;
    struct call_totals *calls; /* NULL if the table has none */
};

/* From a finished table. False if there is no memory. */
bool call_tree_build(struct call_tree *tree, struct call_table *table, enum unnamed_code unnamed);

/* The last step of that, for a caller who has made the members above `self` itself. */
bool call_tree_add_up(struct call_tree *tree);

/* Adds the stacks of the part's rows that have weight or calls. */
void part_find_stacks(const struct call_table *table, const struct table_part *part,
                      struct subtree *stacks);

static inline uint32_t node_function_id(const struct call_tree *tree, uint32_t node) {
    return tree_item(&tree->nodes.tree, node);
}

static inline const struct function *node_function(const struct call_tree *tree, uint32_t node) {
    return function_at(&tree->functions.list, node_function_id(tree, node));
}

/* Most self first, and then most total. */
id_list call_tree_rank_functions(const struct call_tree *tree);

/* Those that were called, the longest in all first. */
id_list call_tree_rank_calls(const struct call_tree *tree);

void call_tree_free(struct call_tree *tree);
