#include "analysis/breakdown.h"

struct splitting {
    struct breakdown *breakdown;
    const struct call_table *table;
    enum breakdown_kind kind;
    struct memo of_key, of_context, of_site, of_stack, has_thread;
    struct subtree used;
};

static const struct mapping *module_by_name(struct tables *tables, const struct frame *frame) {
    struct span name = pool_span(frame_module_name(frame));
    return tables_unplaced(tables, tables_module(tables, name, span_of("")));
}

static uint32_t place_of(struct splitting *splitting, uint32_t location) {
    struct stack_table *places = &splitting->breakdown->places;
    const struct frame *site = location_site(&splitting->table->stacks, location);
    if (!site->function && !frame_module(site) && splitting->kind != SPLIT_MODULES)
        return stack_table_locate(places, location_frame(&splitting->table->stacks, location));
    uint32_t *known = MEMO(&splitting->of_site, uint32_t, site);
    if (!known || *known)
        return known ? *known : 0;
    struct frame place = splitting->kind == SPLIT_MODULES ? (struct frame){0} : *site;
    place.mapping = module_by_name(&places->sites, site);
    place.flags &= FRAME_THREAD | FRAME_GUESSED;
    return *known = stack_table_locate(places, place);
}

static uint32_t whole_stack(struct splitting *splitting, uint32_t stack) {
    const struct tree *stacks = &splitting->table->stacks.tree;
    size_t first_new = splitting->used.nodes.count;
    subtree_add(&splitting->used, stacks, stack);
    for (size_t i = first_new; i < splitting->used.nodes.count; i++) {
        uint32_t node = splitting->used.nodes.items[i];
        uint32_t caller = MEMO_GET(&splitting->of_stack, uint32_t, tree_parent(stacks, node));
        uint32_t *own = MEMO_AT(&splitting->of_stack, uint32_t, node);
        if (own)
            *own = tree_child(&splitting->breakdown->places.tree, caller,
                              place_of(splitting, tree_item(stacks, node)));
    }
    return MEMO_GET(&splitting->of_stack, uint32_t, stack);
}

/* Finds or adds a share, by a small number. Returns its place from 1, or 0 without memory. */
static uint32_t share_for(struct splitting *splitting, uint32_t key, struct share share) {
    struct breakdown *breakdown = splitting->breakdown;
    uint32_t *known = MEMO_AT(&splitting->of_key, uint32_t, key);
    if (known && !*known) {
        VECTOR_PUSH(&breakdown->ranked, (uint32_t)breakdown->shares.count);
        VECTOR_PUSH(&breakdown->shares, share);
        VECTOR_PUSH(&breakdown->weights, 0);
        *known = (uint32_t)breakdown->shares.count;
    }
    return known && !memory_has_failed() ? *known : 0;
}

/* A pool's threads are numbered: "worker-3", "ThreadPool 12". */
static uint32_t share_by_name(struct splitting *splitting, const struct thread *thread) {
    struct span name = span_of(thread ? thread->name : NULL);
    while (name.size > 1 && strchr("0123456789-_/:# ", name.data[name.size - 1]))
        name.size--;
    const char *stem = thread ? tables_value(&splitting->breakdown->places.sites, name) : NULL;
    uint32_t place = share_for(splitting, pool_id(stem), (struct share){thread, .name = stem});
    bool *is_counted = MEMO(&splitting->has_thread, bool, thread);
    if (!place || !is_counted)
        return 0;
    struct share *share = &splitting->breakdown->shares.items[place - 1];
    share->threads += !*is_counted;
    share->names_differ |= thread && thread->name && !span_is(name, thread->name);
    *is_counted = true;
    return place;
}

static uint32_t share_by_thread(struct splitting *splitting, const struct thread *thread) {
    if (splitting->kind == SPLIT_THREAD_NAMES)
        return share_by_name(splitting, thread);
    if (splitting->kind == SPLIT_PROCESSES && thread)
        thread =
            tables_import_thread(&splitting->breakdown->places.sites,
                                 &(struct thread){thread->pid, UNKNOWN, thread->process, NULL});
    return share_for(splitting, pool_id(thread), (struct share){.thread = thread});
}

static uint32_t share_by_location(struct splitting *splitting, uint32_t location) {
    if (splitting->kind == SPLIT_LINES && !location_site(&splitting->table->stacks, location)->file)
        return 0;
    uint32_t stack =
        tree_child(&splitting->breakdown->places.tree, 0, place_of(splitting, location));
    return share_for(splitting, stack, (struct share){.stack = stack});
}

static uint32_t share_of_row(struct splitting *splitting, uint32_t row) {
    const struct call_table *table = splitting->table;
    enum breakdown_kind kind = splitting->kind;
    if (kind == SPLIT_THREADS || kind == SPLIT_PROCESSES || kind == SPLIT_THREAD_NAMES) {
        uint32_t *known = MEMO(&splitting->of_context, uint32_t, row_context(table, row));
        if (known && !*known)
            *known = share_by_thread(splitting, row_context(table, row)->thread);
        return known ? *known : 0;
    }
    if (kind == SPLIT_STACKS) {
        uint32_t stack = whole_stack(splitting, row_stack(table, row));
        return share_for(splitting, stack, (struct share){.stack = stack});
    }
    uint32_t *known = MEMO_AT(&splitting->of_stack, uint32_t, row_stack(table, row));
    if (known && !*known)
        *known =
            1 + share_by_location(splitting, tree_item(&table->stacks.tree, row_stack(table, row)));
    return known ? *known - 1 : 0;
}

void breakdown_build(struct breakdown *breakdown, const struct call_table *table,
                     enum breakdown_kind kind) {
    struct splitting splitting = {breakdown, table, .kind = kind};
    for (uint32_t row = 1; row < table->part.end_row && !memory_has_failed(); row++) {
        uint32_t place = row_weight(table, row) ? share_of_row(&splitting, row) : 0;
        if (place)
            breakdown->weights.items[place - 1] += row_weight(table, row);
    }
    if (!memory_has_failed())
        rank_by_weight(&breakdown->ranked, breakdown->weights.items);
    stack_table_end_reading(&breakdown->places);
    memo_free(&splitting.of_key);
    memo_free(&splitting.of_context);
    memo_free(&splitting.of_site);
    memo_free(&splitting.of_stack);
    memo_free(&splitting.has_thread);
    subtree_free(&splitting.used);
}

void breakdown_free(struct breakdown *breakdown) {
    stack_table_free(&breakdown->places);
    VECTOR_FREE(&breakdown->shares);
    VECTOR_FREE(&breakdown->weights);
    VECTOR_FREE(&breakdown->ranked);
}
