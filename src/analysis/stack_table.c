#include "analysis/stack_table.h"

#include "model/label.h"

static const char *import_string(struct stack_table *table, const struct tables *source,
                                 const char *string) {
    const char **known = string ? CACHED(&table->of_strings, source, const char *, string) : NULL;
    if (known && !*known)
        *known = tables_import_string(&table->sites, string);
    return known ? *known : NULL;
}

static const struct mapping *import_mapping(struct stack_table *table, const struct tables *source,
                                            const struct mapping *mapping) {
    struct tables *sites = &table->sites;
    const struct mapping **known =
        mapping ? CACHED(&table->of_mappings, source, const struct mapping *, mapping) : NULL;
    if (known && !*known)
        *known = table->precision == PRECISION_ADDRESS
                     ? tables_import_mapping(sites, mapping)
                     : tables_unplaced(sites, tables_import_module(sites, mapping->module));
    return known ? *known : NULL;
}

/* A bare address is all that its frame has, so it stays. */
static struct frame coarsened(const struct frame *frame, enum precision precision) {
    if (frame_is_stray(frame))
        return (struct frame){.flags = FRAME_STRAY};
    struct frame kept = *frame;
    if (precision == PRECISION_ADDRESS || (!frame->function && !frame_module(frame)))
        return kept;
    kept.address = 0;
    kept.flags &= (uint8_t) ~(FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET);
    if (precision == PRECISION_FUNCTION) {
        kept.line = 0;
        kept.file = frame->function ? frame->file : NULL;
    } else if (!frame->function) {
        bool is_placed = frame_module_offset(frame, &kept.offset);
        kept.address = is_placed ? kept.offset : frame->address;
        kept.flags |= is_placed ? FRAME_HAS_OFFSET : frame->flags & FRAME_HAS_ADDRESS;
    }
    return kept;
}

uint32_t stack_table_locate(struct stack_table *table, struct frame frame) {
    uint64_t address = frame.address;
    frame.address = 0;
    if (!table->last_site || memcmp(&frame, &table->last_site_key, sizeof frame) != 0) {
        table->last_site = pool_id(tables_frame(&table->sites, &frame));
        table->last_site_key = frame;
    }
    uint32_t region = table->last_region =
        table->last_site ? pair_add(&table->regions, (uint32_t)(address >> 32), table->last_site)
                         : 0;
    return region ? pair_add(&table->locations, (uint32_t)address, region) : 0;
}

static uint32_t import_frame(struct stack_table *table, const struct tables *source,
                             const struct frame *frame) {
    uint32_t *known = CACHED(&table->of_frames, source, uint32_t, frame);
    if (!known || *known)
        return known ? *known : 0;
    struct frame kept = coarsened(frame, table->precision);
    kept.function = import_string(table, source, kept.function);
    kept.file = import_string(table, source, kept.file);
    kept.mapping = import_mapping(table, source, kept.mapping);
    return *known = stack_table_locate(table, kept);
}

static uint32_t location_of(struct stack_table *table, const struct tables *source,
                            const struct frame *frame) {
    return frame ? import_frame(table, source, frame)
                 : stack_table_locate(table, (struct frame){0});
}

uint32_t stack_table_add_call(struct stack_table *table, const struct tables *source,
                              const struct frame *frame, uint32_t caller) {
    uint32_t location = location_of(table, source, frame);
    return location ? tree_child(&table->tree, caller, location) : 0;
}

uint32_t stack_table_add_next_call(struct stack_table *table, const struct tables *source,
                                   const struct frame *frame, uint32_t caller) {
    uint32_t location = location_of(table, source, frame);
    uint32_t *next = MEMO_AT(&table->next_calls, uint32_t, table->last_call);
    if (!location || !next)
        return 0;
    if (tree_parent(&table->tree, *next) != caller || tree_item(&table->tree, *next) != location)
        *next = tree_child(&table->tree, caller, location);
    return table->last_call = *next;
}

uint32_t stack_table_add(struct stack_table *table, const struct tables *source,
                         const struct stack *stack) {
    if (!stack)
        return stack_table_add_call(table, source, NULL, 0);
    /* A stack is interned after its callers, so room for it is room for them. */
    if (!CACHED(&table->of_stacks, source, uint32_t, stack))
        return 0;
    uint32_t *known = (uint32_t *)(void *)table->of_stacks.by_number.values;
    for (table->path.count = 0; stack && !known[pool_id(stack)]; stack = stack->caller)
        VECTOR_PUSH(&table->path, stack);
    uint32_t node = known[pool_id(stack)];
    while (table->path.count) {
        stack = table->path.items[--table->path.count];
        if (!(node = stack_table_add_call(table, source, stack->frame, node)))
            return 0;
        known[pool_id(stack)] = node;
    }
    return node;
}

static void add_label(const struct stack_table *table, uint32_t location,
                      struct folded_labels *labels, struct buffer *out) {
    const struct frame *site = location_site(table, location);
    if (!site->function && !frame_module(site) && site->flags & FRAME_HAS_ADDRESS) {
        buffer_add_address(out, location_frame(table, location).address);
        return;
    }
    const char **label = MEMO(&labels->by_site, const char *, site);
    if (label && !*label) {
        labels->label.size = 0;
        frame_add_folded(&labels->label, site, &labels->scratch);
        *label = pool_add_text(&labels->texts, buffer_span(&labels->label));
    }
    buffer_add_span(out, pool_span(label ? *label : NULL));
}

void stack_table_add_folded(const struct stack_table *table, uint32_t stack,
                            struct folded_labels *labels, struct buffer *out) {
    for (; stack; stack = tree_parent(&table->tree, stack))
        VECTOR_PUSH(&labels->path, tree_item(&table->tree, stack));
    while (labels->path.count) {
        add_label(table, labels->path.items[--labels->path.count], labels, out);
        if (labels->path.count)
            buffer_add_byte(out, ';');
    }
}

void folded_labels_free(struct folded_labels *labels) {
    memo_free(&labels->by_site);
    pool_free(&labels->texts);
    VECTOR_FREE(&labels->path);
    buffer_free(&labels->scratch);
    buffer_free(&labels->label);
}

void stack_table_end_reading(struct stack_table *table) {
    pair_table_drop_index(&table->tree.nodes);
    pair_table_drop_index(&table->regions);
    pair_table_drop_index(&table->locations);
    memo_free(&table->next_calls);
    cache_free(&table->of_stacks);
    cache_free(&table->of_frames);
    cache_free(&table->of_strings);
    cache_free(&table->of_mappings);
    VECTOR_FREE(&table->path);
}

void stack_table_free(struct stack_table *table) {
    stack_table_end_reading(table);
    tables_free(&table->sites);
    pair_table_free(&table->regions);
    pair_table_free(&table->locations);
    tree_free(&table->tree);
}
