/* A profile by function: a table of them, and the tree of their calls. */
#pragma once

#include "analysis/lineage.h"
#include "analysis/patches.h"
#include "analysis/profile.h"

/* Functions of one name in two modules, or in two source files, are two functions. */
struct function {
    const char *name; /* a label, if it has no name */
    const char *module, *file;
    const char *own_file; /* `file`, if that is sure to be where it is defined */
    struct span own_path; /* the part of that which all ways to the file share */
    uint16_t homonym;
    bool has_namesake; /* in its module */
    bool is_unnamed, is_runtime, is_thread;
    struct function *next; /* of those with its name in its module */
    uint64_t self, total;  /* recursion counts once towards the total */
    uint64_t calls, calls_ns, longest_ns;
    uint64_t call_total_ns, call_self_ns, off_cpu_ns;
};

struct tree_node {
    struct tree_key {
        struct tree_node *parent;
        struct function *function;
    } key;
    uint64_t self, total;
    uint64_t call_ns;                             /* in it and below it */
    size_t depth;                                 /* 0 for the root */
    struct tree_node *first_child, *next_sibling; /* heaviest first */
};

/* A zeroed table is empty. A parent is numbered before its children. */
struct function_table {
    const patch_list *patches; /* if this is NULL, a module's unnamed code is one function */
    struct profile *profile;
    struct pool functions, by_name, by_origin, nodes;
    struct tree_node root;
    struct memo by_frame;
    struct stack_map by_stack;
    struct buffer scratch;
};

/* Fills in the totals and the tree, from a finished profile. */
void functions_build(struct function_table *table, struct profile *profile);

/* For frames and stacks of the profile. NULL if there is no memory. */
struct function *function_of(struct function_table *table, const struct frame *frame);
struct tree_node *tree_node_of(struct function_table *table, const struct stack *stack);

/* Its name; with its file, as in "init [codec.c]", if its module has another of that name. */
struct span function_label(const struct function *function, struct buffer *scratch);

/* Links the nodes of a pool, whose totals are only their own so far, into a tree. */
void tree_link(const struct pool *nodes);

static inline uint32_t tree_parent_id(const struct tree_node *node) {
    return node->key.parent->key.parent ? pool_id(node->key.parent) : 0;
}

/* By the number of each node, and with its function for a kind. Free it. NULL without memory. */
struct lineage *tree_lineage(const struct function_table *table);

/* The node after `node` in a walk of the tree, with or without its children; it tracks `depth`. */
const struct tree_node *tree_next(const struct tree_node *node, bool descend, size_t *depth);

void functions_free(struct function_table *table);

/* The entries of a pool in an order. Free the result with VECTOR_FREE. */
struct ranking {
    const void **items;
    size_t count, capacity;
};

struct ranking rank_entries(const struct pool *pool, int (*compare)(const void *, const void *));

/* For comparison functions of rank_entries(), which get pointers to the items. */
#define RANKED(type, item) (*(const type *const *)(item))
