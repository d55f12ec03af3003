#include "analysis/tree.h"

#include "base/units.h"

uint32_t *tree_find_depths(const struct tree *tree) {
    uint32_t *depths = TREE_COLUMN(tree, uint32_t);
    for (uint32_t node = 1; depths && node <= tree_last(tree); node++)
        depths[node] = depths[tree_parent(tree, node)] + 1;
    return depths;
}

void tree_sum_up(const struct tree *tree, uint64_t *weights) {
    for (uint32_t node = tree_last(tree); node; node--) {
        uint64_t *parent = &weights[tree_parent(tree, node)];
        *parent = saturating_add(*parent, weights[node]);
    }
}

static uint32_t kind_of(const struct tree *tree, const uint32_t *kinds, uint32_t node) {
    return kinds ? kinds[node] : tree_item(tree, node);
}

bool *tree_find_outermost(const struct tree *tree, const uint32_t *kinds) {
    struct pair *links = TREE_COLUMN(tree, struct pair); /* the first child, and the next sibling */
    uint32_t highest_kind = 0;
    for (uint32_t node = tree_last(tree); links && node; node--) {
        links[node].item = links[tree_parent(tree, node)].scope;
        links[tree_parent(tree, node)].scope = node;
        highest_kind = MAX(highest_kind, kind_of(tree, kinds, node));
    }
    uint32_t *open = links ? memory_new((size_t)highest_kind + 1, sizeof *open) : NULL;
    bool *is_outermost = open ? TREE_COLUMN(tree, bool) : NULL;
    for (uint32_t at = is_outermost ? links[0].scope : 0; at;) {
        is_outermost[at] = !open[kind_of(tree, kinds, at)]++;
        uint32_t next = links[at].scope;
        for (; at && !next; at = tree_parent(tree, at)) {
            open[kind_of(tree, kinds, at)]--;
            next = links[at].item;
        }
        at = next;
    }
    free(links);
    free(open);
    return is_outermost;
}

void subtree_add(struct subtree *subtree, const struct tree *tree, uint32_t node) {
    if (!MEMO_AT(&subtree->is_member, bool, node))
        return;
    bool *is_member = (bool *)subtree->is_member.values;
    size_t first = subtree->nodes.count;
    for (; node && !is_member[node]; node = tree_parent(tree, node)) {
        is_member[node] = true;
        VECTOR_PUSH(&subtree->nodes, node);
    }
    for (size_t end = subtree->nodes.count; first + 1 < end; first++) {
        uint32_t inner = subtree->nodes.items[first];
        subtree->nodes.items[first] = subtree->nodes.items[--end];
        subtree->nodes.items[end] = inner;
    }
}

void subtree_clear(struct subtree *subtree) {
    VECTOR_EACH (node, &subtree->nodes)
        subtree->is_member.values[*node] = false;
    subtree->nodes.count = 0;
}

void subtree_free(struct subtree *subtree) {
    VECTOR_FREE(&subtree->nodes);
    memo_free(&subtree->is_member);
}

bool weighted_tree_start(struct weighted_tree *weighted) {
    pair_table_drop_index(&weighted->tree.nodes);
    weighted->self = TREE_COLUMN(&weighted->tree, uint64_t);
    return weighted->self && !memory_has_failed();
}

bool weighted_tree_finish(struct weighted_tree *weighted) {
    const struct tree *tree = &weighted->tree;
    weighted->total = TREE_COLUMN(tree, uint64_t);
    weighted->first_child = TREE_COLUMN(tree, uint32_t);
    weighted->next_sibling = TREE_COLUMN(tree, uint32_t);
    if (!weighted->total || !weighted->first_child || !weighted->next_sibling)
        return false;
    memcpy(weighted->total, weighted->self, ((size_t)tree_last(tree) + 1) * sizeof(uint64_t));
    tree_sum_up(tree, weighted->total);
    id_list ranked = ids_up_to(tree_last(tree));
    rank_by_weight(&ranked, weighted->total);
    while (ranked.count) {
        uint32_t node = ranked.items[--ranked.count];
        weighted->next_sibling[node] = weighted->first_child[tree_parent(tree, node)];
        weighted->first_child[tree_parent(tree, node)] = node;
    }
    VECTOR_FREE(&ranked);
    return !memory_has_failed();
}

uint32_t weighted_tree_next(const struct weighted_tree *weighted, uint32_t node, bool descend,
                            size_t *depth) {
    if (descend && weighted->first_child[node]) {
        ++*depth;
        return weighted->first_child[node];
    }
    for (; node; node = tree_parent(&weighted->tree, node)) {
        if (weighted->next_sibling[node])
            return weighted->next_sibling[node];
        --*depth;
    }
    return 0;
}

void weighted_tree_free(struct weighted_tree *weighted) {
    tree_free(&weighted->tree);
    free(weighted->self);
    free(weighted->total);
    free(weighted->first_child);
    free(weighted->next_sibling);
}
