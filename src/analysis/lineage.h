/*
 * A stack counts once towards a total, however often it has the function. So only the outermost
 * node of a kind on each path of a tree adds its weight, and one walk finds them all.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A node, in an array whose item 0 is the root. Set the first two members, and zero the rest. */
struct lineage {
    uint32_t parent, kind;
    uint32_t first_child, next_sibling;
    bool is_outermost; /* no node above it is of its kind */
};

/* The nodes are those from 1 to `last`. Kinds are small numbers, such as those of a pool. */
void lineage_mark(struct lineage *nodes, size_t last);
