#include "analysis/paths.h"

/* What a node of the call tree comes to. */
struct folding {
    uint32_t own;  /* the node of its innermost frame that is the program's */
    uint32_t call; /* the function by which it went into the runtime from there, or 0 */
};

static struct folding fold(struct tree *nodes, const struct function_list *functions,
                           struct folding caller, uint32_t function, bool folds) {
    uint32_t own_function = tree_item(nodes, caller.own);
    if (folds && own_function == function)
        return (struct folding){.own = caller.own};
    if (!folds || !function_at(functions, function)->is_runtime)
        return (struct folding){.own = tree_child(nodes, caller.own, function)};
    bool is_called_by_program = own_function && !function_at(functions, own_function)->is_thread;
    return (struct folding){caller.own,
                            caller.call && is_called_by_program ? caller.call : function};
}

/* The paths that each thread has, perhaps several times, as a list that starts with the latest. */
struct thread_path {
    uint32_t path, earlier; /* each from 1 */
};

struct path_numbers {
    struct pair_table paths; /* by state and node */
    VECTOR(struct thread_path) of_threads;
    struct memo latest_of_thread;
};

static void add_to_path(struct paths *paths, struct path_numbers *numbers, uint32_t end,
                        const struct row_context *context, uint64_t weight) {
    uint32_t id = pair_add(&numbers->paths, 2U * context->is_idle + context->is_waiting, end);
    if (id > paths->all.count)
        VECTOR_PUSH(&paths->all,
                    (struct path){end, context->is_idle, .is_waiting = context->is_waiting});
    if (!id || id > paths->all.count)
        return;
    struct path *path = &paths->all.items[id - 1];
    uint32_t *latest =
        context->thread ? MEMO(&numbers->latest_of_thread, uint32_t, context->thread) : NULL;
    if (latest) {
        VECTOR_PUSH(&numbers->of_threads, (struct thread_path){id, *latest});
        *latest = (uint32_t)numbers->of_threads.count;
    }
    path->thread = path->thread ? path->thread : context->thread;
    path->weight += weight;
}

static void count_threads(struct paths *paths, const struct path_numbers *numbers) {
    uint32_t *last_counted = memory_new(paths->all.count + 1, sizeof *last_counted);
    size_t threads = memory_has_failed() ? 0 : MEMO_COUNT(&numbers->latest_of_thread, uint32_t);
    for (uint32_t thread = 1; last_counted && thread < threads; thread++) {
        for (uint32_t at = MEMO_GET(&numbers->latest_of_thread, uint32_t, thread); at;) {
            struct thread_path each = numbers->of_threads.items[at - 1];
            paths->all.items[each.path - 1].threads += last_counted[each.path] != thread;
            last_counted[each.path] = thread;
            at = each.earlier;
        }
    }
    free(last_counted);
}

/* A path leads if it is not idle, and has a real part of what is not. */
static void rank_paths(struct paths *paths) {
    enum { MINOR_PART = 200 };
    uint64_t *keys = memory_new(paths->all.count, sizeof *keys);
    uint64_t heaviest = 0;
    for (uint32_t i = 0; keys && i < paths->all.count; i++) {
        keys[i] = paths->all.items[i].weight;
        heaviest = MAX(heaviest, paths->all.items[i].is_idle ? 0 : keys[i]);
        VECTOR_PUSH(&paths->ranked, i);
    }
    if (!keys)
        return;
    rank_by_weight(&paths->ranked, keys);
    for (size_t i = 0; i < paths->all.count; i++)
        keys[i] = !paths->all.items[i].is_idle && keys[i] > heaviest / MINOR_PART;
    rank_by_weight(&paths->ranked, keys);
    free(keys);
}

bool paths_build(struct paths *paths, const struct call_tree *tree, bool folds) {
    const struct call_table *table = tree->table;
    const struct tree *calls = &tree->nodes.tree;
    struct tree *nodes = &paths->nodes.tree;
    struct path_numbers numbers = {0};
    struct folding *foldings = TREE_COLUMN(calls, struct folding);
    if (!foldings)
        return false;
    for (uint32_t node = 1; node <= tree_last(calls) && !memory_has_failed(); node++)
        foldings[node] = fold(nodes, &tree->functions.list, foldings[tree_parent(calls, node)],
                              tree_item(calls, node), folds);
    for (uint32_t row = 1; row < table->part.end_row && !memory_has_failed(); row++) {
        struct folding folding = foldings[tree->node_of_row[row]];
        if (row_weight(table, row))
            add_to_path(paths, &numbers,
                        folding.call ? tree_child(nodes, folding.own, folding.call) : folding.own,
                        row_context(table, row), row_weight(table, row));
    }
    count_threads(paths, &numbers);
    pair_table_free(&numbers.paths);
    VECTOR_FREE(&numbers.of_threads);
    memo_free(&numbers.latest_of_thread);
    free(foldings);
    if (!weighted_tree_start(&paths->nodes))
        return false;
    VECTOR_EACH (path, &paths->all)
        paths->nodes.self[path->end] += path->weight;
    rank_paths(paths);
    return weighted_tree_finish(&paths->nodes);
}

void paths_free(struct paths *paths) {
    weighted_tree_free(&paths->nodes);
    VECTOR_FREE(&paths->all);
    VECTOR_FREE(&paths->ranked);
}

uint32_t chain_end(const struct weighted_tree *tree, uint32_t start, uint64_t least) {
    uint32_t end = start;
    for (uint32_t child; (child = tree->first_child[end]) && tree->total[child] >= least &&
                         tree->total[start] - tree->total[child] < least;)
        end = child;
    return end;
}

/* It stops counting past `most`. */
static size_t count_lines(const struct weighted_tree *tree, uint64_t least, size_t most) {
    size_t lines = 0;
    size_t depth = 0;
    for (uint32_t node = tree->first_child[0]; node && lines <= most;) {
        bool is_shown = tree->total[node] >= least; /* if not, neither are its later siblings */
        lines += is_shown;
        node = weighted_tree_next(
            tree, is_shown ? chain_end(tree, node, least) : tree_parent(&tree->tree, node),
            is_shown, &depth);
    }
    return lines;
}

uint64_t tree_least_weight(const struct weighted_tree *tree, size_t lines) {
    uint64_t least = 1;
    uint64_t enough = tree->total[0] + 1;
    while (least < enough) {
        uint64_t middle = least + (enough - least) / 2;
        if (count_lines(tree, middle, lines) <= lines)
            enough = middle;
        else
            least = middle + 1;
    }
    return enough;
}
