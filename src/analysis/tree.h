/* Trees as columns. Node 0 is the root, and a parent is numbered before its children. */
#pragma once

#include "base/pair_table.h"
#include "base/ranking.h"

/* Each node has an item, such as a function. A zeroed tree is only its root. */
struct tree {
    struct pair_table nodes;
};

/*
 * Finds or adds a node. 0 if there is no memory.
 * New nodes come in chains, so most follow their parent, and need no index to be found.
 */
static inline uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t item) {
    if (parent == pair_count(&tree->nodes))
        return pair_append(&tree->nodes, (struct pair){parent, item});
    struct pair next = pair_at(&tree->nodes, parent + 1);
    return next.scope == parent && next.item == item ? parent + 1
                                                     : pair_add(&tree->nodes, parent, item);
}

static inline uint32_t tree_last(const struct tree *tree) {
    return pair_count(&tree->nodes);
}

static inline uint32_t tree_parent(const struct tree *tree, uint32_t node) {
    return pair_at(&tree->nodes, node).scope;
}

static inline uint32_t tree_item(const struct tree *tree, uint32_t node) {
    return pair_at(&tree->nodes, node).item;
}

/* A zeroed value for each node. Free it. NULL if there is no memory. */
#define TREE_COLUMN(tree, type) ((type *)memory_new((size_t)tree_last(tree) + 1, sizeof(type)))

/* A column, with 0 for the root. */
uint32_t *tree_find_depths(const struct tree *tree);

/* Adds to each node's weight those of all below it. */
void tree_sum_up(const struct tree *tree, uint64_t *weights);

/*
 * A stack counts once towards a total, however often it has the function. So only a node with none
 * of its kind above it adds its weight, and this column says which those are. Kinds are small
 * numbers, one for each node; NULL stands for the items.
 */
bool *tree_find_outermost(const struct tree *tree, const uint32_t *kinds);

static inline void tree_free(struct tree *tree) {
    pair_table_free(&tree->nodes);
}

/* Some nodes and all above them, parents first. A zeroed subtree is empty. */
struct subtree {
    id_list nodes;
    struct memo is_member;
};

void subtree_add(struct subtree *subtree, const struct tree *tree, uint32_t node);

/* Takes as long as it has nodes, however large the tree is. */
void subtree_clear(struct subtree *subtree);

void subtree_free(struct subtree *subtree);

/* A tree with weights. A zeroed one is empty. */
struct weighted_tree {
    struct tree tree;
    uint64_t *self, *total;
    uint32_t *first_child, *next_sibling; /* heaviest first */
};

/* Once it has all its nodes: makes `self`, for the caller to fill in. False without memory. */
bool weighted_tree_start(struct weighted_tree *weighted);

/* Makes the other columns from that. False without memory. */
bool weighted_tree_finish(struct weighted_tree *weighted);

/* The node after `node` in a walk, with or without its children, or 0. It tracks `depth`. */
uint32_t weighted_tree_next(const struct weighted_tree *weighted, uint32_t node, bool descend,
                            size_t *depth);

void weighted_tree_free(struct weighted_tree *weighted);
