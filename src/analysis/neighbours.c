/* A pattern is matched with frames, as in a filter, so this works on the table's own stacks. */
#include "analysis/neighbours.h"

#include "functions/pattern.h"

/* Columns for the stacks. */
struct search {
    const struct call_tree *tree;
    const struct tree *stacks;
    uint32_t *matches; /* 1 or 0 */
    uint64_t *totals;
    id_list by_row; /* those with weight, as the rows lead to them, which settles ties */
};

static uint32_t function_of(const struct search *search, uint32_t stack) {
    return search->tree->functions.of_location[tree_item(search->stacks, stack)];
}

static void match_stacks(struct neighbours *neighbours, struct search *search, const char *text) {
    const struct stack_table *stacks = &search->tree->table->stacks;
    struct function_pattern pattern;
    struct memo is_listed = {0};
    function_pattern_open(&pattern, text);
    for (uint32_t stack = 1; stack <= tree_last(search->stacks); stack++) {
        struct frame frame = stack_frame(stacks, stack);
        uint32_t function = function_of(search, stack);
        search->matches[stack] =
            function && function_pattern_matches(&pattern, &stacks->sites, &frame);
        bool *listed = search->matches[stack] ? MEMO_AT(&is_listed, bool, function) : NULL;
        if (listed && !*listed)
            VECTOR_PUSH(&neighbours->matched, function);
        if (listed)
            *listed = true;
    }
    rank_by_weight(&neighbours->matched, search->tree->total);
    function_pattern_free(&pattern);
    memo_free(&is_listed);
}

static void weigh_stacks(struct neighbours *neighbours, struct search *search) {
    const struct call_table *table = search->tree->table;
    bool *was_met = TREE_COLUMN(search->stacks, bool);
    bool *is_outermost = was_met ? tree_find_outermost(search->stacks, search->matches) : NULL;
    for (uint32_t row = 1; is_outermost && row < table->part.end_row; row++) {
        uint32_t stack = row_weight(table, row) ? row_stack(table, row) : 0;
        search->totals[stack] += row_weight(table, row);
        neighbours->self += search->matches[stack] ? row_weight(table, row) : 0;
        for (; stack && !was_met[stack]; stack = tree_parent(search->stacks, stack)) {
            was_met[stack] = true;
            VECTOR_PUSH(&search->by_row, stack);
        }
    }
    tree_sum_up(search->stacks, search->totals);
    for (uint32_t stack = 1; is_outermost && stack <= tree_last(search->stacks); stack++)
        neighbours->total +=
            search->matches[stack] && is_outermost[stack] ? search->totals[stack] : 0;
    free(was_met);
    free(is_outermost);
}

static void add_neighbours(struct neighbours *neighbours, const struct search *search,
                           enum direction direction) {
    uint32_t *functions = TREE_COLUMN(search->stacks, uint32_t); /* that each shows to be one */
    for (uint32_t stack = 1; functions && stack <= tree_last(search->stacks); stack++) {
        uint32_t caller = tree_parent(search->stacks, stack);
        if (search->matches[direction == CALLERS ? stack : caller])
            functions[stack] = function_of(search, direction == CALLERS ? caller : stack);
    }
    bool *is_outermost = functions ? tree_find_outermost(search->stacks, functions) : NULL;
    bool *is_listed =
        memory_new((size_t)function_count(&search->tree->functions.list) + 1, sizeof *is_listed);
    uint64_t *totals = neighbours->totals[direction] =
        memory_new((size_t)function_count(&search->tree->functions.list) + 1, sizeof *totals);
    for (size_t i = 0; is_outermost && is_listed && totals && i < search->by_row.count; i++) {
        uint32_t stack = search->by_row.items[i];
        if (functions[stack] && !is_listed[functions[stack]])
            VECTOR_PUSH(&neighbours->ranked[direction], functions[stack]);
        is_listed[functions[stack]] = true;
        totals[functions[stack]] += is_outermost[stack] ? search->totals[stack] : 0;
    }
    if (totals)
        rank_by_weight(&neighbours->ranked[direction], totals);
    free(functions);
    free(is_outermost);
    free(is_listed);
}

void neighbours_find(struct neighbours *neighbours, const struct call_tree *tree,
                     const char *pattern) {
    const struct tree *stacks = &tree->table->stacks.tree;
    struct search search = {tree, stacks, TREE_COLUMN(stacks, uint32_t),
                            .totals = TREE_COLUMN(stacks, uint64_t)};
    if (search.matches && search.totals) {
        match_stacks(neighbours, &search, pattern);
        weigh_stacks(neighbours, &search);
        add_neighbours(neighbours, &search, CALLERS);
        add_neighbours(neighbours, &search, CALLEES);
    }
    free(search.matches);
    free(search.totals);
    VECTOR_FREE(&search.by_row);
}

void neighbours_free(struct neighbours *neighbours) {
    VECTOR_FREE(&neighbours->matched);
    for (size_t i = 0; i < DIRECTIONS; i++) {
        free(neighbours->totals[i]);
        VECTOR_FREE(&neighbours->ranked[i]);
    }
}
