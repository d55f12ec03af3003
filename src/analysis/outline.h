/*
 * A call tree by the program's own functions. Of the runtime's frames only the call into it is
 * left, with all its weight, and direct recursion is one frame.
 */
#pragma once

#include "analysis/functions.h"

/* The samples that have one stack in the outline, and one state. */
struct path {
    struct path_key {
        const struct tree_node *end;
        uint32_t is_idle, is_waiting;
    } key;
    uint64_t weight;
    bool leads; /* it is not idle, and has a real part of what is not */
    size_t threads;
    const struct thread *thread; /* the first of them */
};

/* A zeroed outline is empty. */
struct outline {
    struct pool nodes, paths;
    struct tree_node root;
    struct ranking ranked; /* the paths, those that lead first, and then by weight */
};

/* Without `folds`, all frames stay. */
void outline_build(struct outline *outline, struct function_table *table, bool folds);
void outline_free(struct outline *outline);

/* Where a line of a tree ends: it goes on while next to nothing branches off, by `least`. */
const struct tree_node *chain_end(const struct tree_node *start, uint64_t least);

/* The least weight of a node that is shown, if a tree is to have at most that many lines. */
uint64_t tree_least_weight(const struct tree_node *root, size_t lines);
