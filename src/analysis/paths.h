/*
 * A call tree by the program's own functions. Of the runtime's frames only the call into it is
 * left, with all its weight, and direct recursion is one frame.
 */
#pragma once

#include "analysis/call_tree.h"

/* The samples that have one such stack, and one state. */
struct path {
    uint32_t end; /* a node */
    bool is_idle, is_waiting;
    uint64_t weight;
    size_t threads;
    const struct thread *thread; /* the first of them */
};

/* Zeroed, they are none. */
struct paths {
    struct weighted_tree nodes; /* their items are the call tree's functions */
    VECTOR(struct path) all;
    id_list ranked; /* places in that: the work that matters first, and then by weight */
};

/* Without `folds`, all frames stay. False if there is no memory. */
bool paths_build(struct paths *paths, const struct call_tree *tree, bool folds);

static inline const struct path *path_ranked(const struct paths *paths, size_t rank) {
    return &paths->all.items[paths->ranked.items[rank]];
}

void paths_free(struct paths *paths);

/* Where a line of a tree ends: it goes on while next to nothing branches off, by `least`. */
uint32_t chain_end(const struct weighted_tree *tree, uint32_t start, uint64_t least);

/* The least weight of a node that is shown, if a tree is to have at most that many lines. */
uint64_t tree_least_weight(const struct weighted_tree *tree, size_t lines);
