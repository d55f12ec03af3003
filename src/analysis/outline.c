#include "analysis/outline.h"

/* What a node of the full tree comes to. */
struct folding {
    struct tree_node *own; /* its innermost frame that is the program's */
    struct function *call; /* into the runtime from there, if it is in one */
};

static struct tree_node *child_of(struct outline *outline, struct tree_node *parent,
                                  struct function *function) {
    struct tree_key key = {parent, function};
    return parent ? POOL_ENTRY(&outline->nodes, struct tree_node, key) : NULL;
}

static struct folding fold(struct outline *outline, struct folding caller,
                           struct function *function, bool folds) {
    if (!caller.own || (folds && caller.own->key.function == function))
        return (struct folding){.own = caller.own};
    if (!folds || !function->is_runtime)
        return (struct folding){.own = child_of(outline, caller.own, function)};
    bool is_called_by_program = caller.own->key.function && !caller.own->key.function->is_thread;
    return (struct folding){caller.own,
                            caller.call && is_called_by_program ? caller.call : function};
}

static void add_to_path(struct outline *outline, struct pool *members, struct tree_node *end,
                        const struct profile_row *row) {
    struct path_key key = {end, row->key.is_idle, row->key.is_waiting};
    struct path *path = POOL_ENTRY(&outline->paths, struct path, key);
    if (!path)
        return;
    const void *member[] = {path, row->key.thread};
    size_t known = pool_count(members);
    if (row->key.thread)
        pool_add(members, member, sizeof member, 0);
    path->threads += pool_count(members) - known;
    path->thread = path->thread ? path->thread : row->key.thread;
    path->weight += row->weight;
    end->self += row->weight;
    end->total += row->weight;
}

static int most_telling_first(const void *left, const void *right) {
    const struct path *a = RANKED(struct path, left);
    const struct path *b = RANKED(struct path, right);
    if (a->leads != b->leads)
        return COMPARE(b->leads, a->leads);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(pool_id(a), pool_id(b));
}

static void rank_paths(struct outline *outline) {
    enum { MINOR_PART = 200 };
    uint64_t heaviest = 0;
    for (size_t id = 1; id <= pool_count(&outline->paths); id++) {
        const struct path *path = pool_at(&outline->paths, id);
        heaviest = MAX(heaviest, path->key.is_idle ? 0 : path->weight);
    }
    for (size_t id = 1; id <= pool_count(&outline->paths); id++) {
        struct path *path = pool_at(&outline->paths, id);
        path->leads = !path->key.is_idle && path->weight > heaviest / MINOR_PART;
    }
    outline->ranked = rank_entries(&outline->paths, most_telling_first);
}

void outline_build(struct outline *outline, struct function_table *table, bool folds) {
    struct folding *foldings = memory_new(pool_count(&table->nodes) + 1, sizeof *foldings);
    struct pool members = {0};
    if (!foldings)
        return;
    foldings[0].own = &outline->root;
    for (size_t id = 1; id <= pool_count(&table->nodes); id++) {
        const struct tree_node *node = pool_at(&table->nodes, id);
        foldings[id] = fold(outline, foldings[tree_parent_id(node)], node->key.function, folds);
    }
    for (size_t i = 0; i < profile_row_count(table->profile) && !memory_has_failed(); i++) {
        const struct profile_row *row = profile_row_at(table->profile, i);
        const struct tree_node *node = row->weight ? tree_node_of(table, row->key.stack) : NULL;
        struct folding folding = node ? foldings[pool_id(node)] : (struct folding){0};
        struct tree_node *end =
            folding.call ? child_of(outline, folding.own, folding.call) : folding.own;
        if (end)
            add_to_path(outline, &members, end, row);
    }
    tree_link(&outline->nodes);
    rank_paths(outline);
    pool_free(&members);
    free(foldings);
}

void outline_free(struct outline *outline) {
    pool_free(&outline->nodes);
    pool_free(&outline->paths);
    VECTOR_FREE(&outline->ranked);
}

const struct tree_node *chain_end(const struct tree_node *start, uint64_t least) {
    const struct tree_node *end = start;
    while (end->first_child && end->first_child->total >= least &&
           start->total - end->first_child->total < least)
        end = end->first_child;
    return end;
}

/* It stops counting past `most`. */
static size_t count_lines(const struct tree_node *root, uint64_t least, size_t most) {
    size_t lines = 0;
    size_t depth = 0;
    for (const struct tree_node *node = root->first_child; node && lines <= most;) {
        bool is_shown = node->total >= least;
        lines += is_shown;
        node = tree_next(is_shown ? chain_end(node, least) : node, is_shown, &depth);
    }
    return lines;
}

uint64_t tree_least_weight(const struct tree_node *root, size_t lines) {
    uint64_t least = 1;
    uint64_t enough = root->total + 1;
    while (least < enough) {
        uint64_t middle = least + (enough - least) / 2;
        if (count_lines(root, middle, lines) <= lines)
            enough = middle;
        else
            least = middle + 1;
    }
    return enough;
}
