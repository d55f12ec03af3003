#include "analysis/shared_tree.h"

#include "functions/counterparts.h"
#include "functions/runtime.h"
#include "model/label.h"

struct sharing {
    struct call_tree *tree;
    const struct stack_table *stacks;
    struct counterparts counterparts;
    struct unnamed_functions addresses;
    bool has_main[2]; /* as a root, and below the runtime */

    /* Of one run. Namesakes are told apart in each by itself, since builds lie in other folders. */
    struct subtree used;
    struct site_list sites;
    struct function_list functions;
    uint32_t *function_of_site, *node_of_stack;
    struct buffer scratch;
};

static void identify(struct sharing *sharing, const struct run *run) {
    subtree_clear(&sharing->used);
    part_find_stacks(sharing->tree->table, &run->part, &sharing->used);
    site_list_fill(&sharing->sites, sharing->stacks, &sharing->used.nodes);
    function_list_free(&sharing->functions);
    functions_identify(&sharing->functions, sharing->sites.frames.items,
                       sharing->sites.frames.count);
}

static const struct frame *site_of(const struct sharing *sharing, uint32_t stack) {
    return location_site(sharing->stacks, tree_item(&sharing->stacks->tree, stack));
}

static bool is_main(const struct frame *site) {
    return span_is(pool_span(site->function), "main");
}

static void learn(struct sharing *sharing, const struct run *run, enum side side) {
    identify(sharing, run);
    counterparts_learn(&sharing->counterparts, &sharing->functions, side == AFTER);
    VECTOR_EACH (stack, &sharing->used.nodes) {
        uint32_t caller = tree_parent(&sharing->stacks->tree, *stack);
        if (is_main(site_of(sharing, *stack)) &&
            (!caller || frame_is_runtime(site_of(sharing, caller))))
            sharing->has_main[caller != 0] = true;
    }
}

/* Folded stacks have "[libz.so]" for a name, so such code goes by its label too. */
static uint32_t function_of(struct sharing *sharing, uint32_t stack) {
    struct function_list *shared = &sharing->tree->functions.list;
    const struct frame *site = site_of(sharing, stack);
    uint32_t *known = &sharing->function_of_site[pool_id(site)];
    if (*known)
        return *known;
    if (!frame_module(site) && site->flags & FRAME_HAS_ADDRESS)
        return unnamed_function(&sharing->addresses, shared, sharing->stacks,
                                tree_item(&sharing->stacks->tree, stack));
    frame_label(site, &sharing->scratch);
    return *known = counterpart_of(&sharing->counterparts, shared,
                                   &(struct function){.name = buffer_text(&sharing->scratch),
                                                      .module = frame_module_name(site),
                                                      .is_unnamed = true,
                                                      .is_runtime = frame_is_runtime(site)});
}

static void add_run(struct sharing *sharing, const struct run *run) {
    struct call_tree *tree = sharing->tree;
    bool starts_at_main = sharing->has_main[0] && sharing->has_main[1]; /* GDB stops there */
    identify(sharing, run);
    for (size_t i = 0; i < sharing->sites.frames.count && !memory_has_failed(); i++) {
        const struct named_frame *named = &sharing->sites.frames.items[i];
        sharing->function_of_site[pool_id(named->frame)] =
            counterpart_of(&sharing->counterparts, &tree->functions.list,
                           function_at(&sharing->functions, named->function));
    }
    for (size_t i = 0; i < sharing->used.nodes.count && !memory_has_failed(); i++) {
        uint32_t stack = sharing->used.nodes.items[i];
        uint32_t caller = starts_at_main && is_main(site_of(sharing, stack))
                              ? 0
                              : tree_parent(&sharing->stacks->tree, stack);
        sharing->node_of_stack[stack] = tree_child(
            &tree->nodes.tree, sharing->node_of_stack[caller], function_of(sharing, stack));
    }
    EACH_ROW (row, &run->part)
        tree->node_of_row[row] =
            row_weight(tree->table, row) ? sharing->node_of_stack[row_stack(tree->table, row)] : 0;
}

bool shared_tree_build(struct call_tree *tree, struct runs *runs) {
    const struct stack_table *stacks = &runs->table.stacks;
    struct sharing sharing = {tree, stacks, .node_of_stack = TREE_COLUMN(&stacks->tree, uint32_t)};
    sharing.function_of_site = memory_new(pool_count(&stacks->sites.frames) + 1, sizeof(uint32_t));
    tree->table = &runs->table;
    tree->node_of_row = memory_new((size_t)pair_count(&runs->table.rows) + 1, sizeof(uint32_t));
    for (enum side side = 0; side < SIDES; side++)
        for (size_t i = 0; i < runs->sides[side].count && !memory_has_failed(); i++)
            learn(&sharing, &runs->sides[side].items[i], side);
    for (enum side side = 0;
         side < SIDES && sharing.node_of_stack && sharing.function_of_site && tree->node_of_row;
         side++)
        for (size_t i = 0; i < runs->sides[side].count && !memory_has_failed(); i++)
            add_run(&sharing, &runs->sides[side].items[i]);
    functions_shorten(&tree->functions.list);
    counterparts_free(&sharing.counterparts);
    unnamed_functions_free(&sharing.addresses);
    subtree_free(&sharing.used);
    site_list_free(&sharing.sites);
    function_list_free(&sharing.functions);
    free(sharing.function_of_site);
    free(sharing.node_of_stack);
    buffer_free(&sharing.scratch);
    pair_table_drop_index(&tree->nodes.tree.nodes);
    tree->is_outermost = tree_find_outermost(&tree->nodes.tree, NULL);
    return !memory_has_failed();
}
