/* From the symbols that a parser finds to the ranges of a table. */
#include "base/ranking.h"
#include "symbols/aliases.h"
#include "symbols/sections.h"

static bool is_mark(const struct symbol *symbol) {
    return symbol->kind <= SYMBOL_DATA_MARK;
}

static bool is_function(const struct symbol *symbol) {
    return !is_mark(symbol) && symbol->kind != SYMBOL_DATA;
}

/* "$d", "$t.12", and RISC-V's "$xrv64i2p1". */
static bool is_mapping_symbol(struct span name) {
    return name.size >= 2 && name.data[0] == '$' && strchr("adtx", name.data[1]) &&
           (name.size == 2 || name.data[2] == '.' || span_starts(name, "$xrv"));
}

void builder_add(struct table_builder *builder, struct symbol symbol, struct span name) {
    if (is_mapping_symbol(name)) {
        symbol.kind = name.data[1] == 'd' ? SYMBOL_DATA_MARK : SYMBOL_CODE_MARK;
        symbol.size = 0;
        builder->is_arm |= name.data[1] == 'a' || name.data[1] == 't';
    }
    if (is_function(&symbol) && name.size)
        symbol.name = arena_copy(builder->names, name);
    symbol.order = (uint32_t)builder->symbols.count;
    VECTOR_PUSH(&builder->symbols, symbol);
}

void builder_add_section(struct table_builder *builder, uint64_t address, uint64_t size,
                         bool is_code) {
    if (size)
        VECTOR_PUSH(&builder->sections,
                    (struct section){address, saturating_add(address, size), is_code});
}

void builder_add_output(struct table_builder *builder, uint64_t address, uint64_t size,
                        uint64_t load_address) {
    if (size && address == load_address)
        VECTOR_PUSH(&builder->outputs,
                    (struct section){address, saturating_add(address, size), false});
}

static bool is_bound(const struct symbol *symbol) {
    return !symbol->size && section_is_marked_by(span_of(symbol->name));
}

/* By address; then marks, then functions from the most to the least preferred, then data. */
static int compare_symbols(const void *left, const void *right) {
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (is_function(a) && is_function(b) && !a->size != !b->size)
        return a->size ? -1 : 1;
    if (is_function(a) && is_function(b) && is_bound(a) != is_bound(b))
        return is_bound(a) ? 1 : -1;
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->order, b->order);
}

static int compare_sections(const void *left, const void *right) {
    const struct section *a = left;
    const struct section *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

/* All that is at one address. */
struct stop {
    uint64_t address;
    const struct symbol *function, *mark;
    bool has_symbol;
};

static struct stop next_stop(const struct table_builder *builder, struct symbol_table *table,
                             size_t *index) {
    struct stop stop = {.address = builder->symbols.items[*index].address};
    struct symbol *functions = NULL;
    size_t function_count = 0;
    bool has_data = false;
    for (; *index < builder->symbols.count; ++*index) {
        struct symbol *symbol = &builder->symbols.items[*index];
        if (symbol->address != stop.address)
            break;
        stop.has_symbol |= !is_mark(symbol);
        has_data |= symbol->kind == SYMBOL_DATA;
        if (is_mark(symbol) && !stop.mark)
            stop.mark = symbol;
        if (is_function(symbol) && !function_count++)
            functions = symbol;
    }
    if (functions && !(has_data && functions->kind == SYMBOL_WEAK))
        stop.function = aliases_choose(table, builder->folding, functions, function_count);
    return stop;
}

/* The state of a walk up through the addresses. */
struct sweep {
    struct symbol_table *table;
    uint64_t at;
    VECTOR(const struct symbol *) sized; /* those that have begun, innermost last */
    const struct symbol *unsized;
    uint64_t unsized_end, data_end;
    size_t section;
};

static void cover(struct sweep *sweep, const struct symbol *function, uint64_t to) {
    struct function_range *last = VECTOR_LAST(&sweep->table->ranges);
    if (to <= sweep->at)
        return;
    if (last && last->to == sweep->at && last->start == function->address)
        last->to = to;
    else
        VECTOR_PUSH(&sweep->table->ranges,
                    (struct function_range){sweep->at, to, function->address, function->name,
                                            .is_fragment = function->kind == SYMBOL_FRAGMENT});
    sweep->at = to;
}

static void sweep_to(struct sweep *sweep, uint64_t address) {
    while (sweep->sized.count) {
        const struct symbol *inner = sweep->sized.items[sweep->sized.count - 1];
        uint64_t end = saturating_add(inner->address, inner->size);
        cover(sweep, inner, MIN(end, address));
        if (end > address)
            break;
        sweep->sized.count--;
    }
    if (sweep->unsized && sweep->at >= sweep->data_end)
        cover(sweep, sweep->unsized, MIN(sweep->unsized_end, address));
    sweep->at = address;
}

static uint64_t section_end(const struct table_builder *builder, struct sweep *sweep,
                            const struct symbol *symbol) {
    if (symbol->section_end)
        return symbol->section_end;
    const struct section *sections = builder->sections.items;
    while (sweep->section < builder->sections.count &&
           sections[sweep->section].to <= symbol->address)
        sweep->section++;
    if (sweep->section == builder->sections.count)
        return UNKNOWN;
    const struct section *section = &sections[sweep->section];
    return section->from <= symbol->address ? section->to : section->from;
}

static void take_stop(const struct table_builder *builder, struct sweep *sweep, struct stop stop) {
    sweep_to(sweep, stop.address);
    if (stop.mark)
        sweep->data_end =
            stop.mark->kind == SYMBOL_DATA_MARK ? section_end(builder, sweep, stop.mark) : 0;
    if (stop.has_symbol)
        sweep->unsized = NULL;
    if (!stop.function || stop.address < sweep->data_end)
        return;
    if (stop.function->size) {
        VECTOR_PUSH(&sweep->sized, stop.function);
    } else if (!sweep->sized.count) {
        sweep->unsized = stop.function;
        sweep->unsized_end = section_end(builder, sweep, stop.function);
    }
}

static void make_ranges(struct table_builder *builder, struct symbol_table *table) {
    struct sweep sweep = {.table = table};
    if (!VECTOR_RESERVE(&table->ranges, builder->symbols.count))
        return;
    for (size_t index = 0; index < builder->symbols.count;)
        take_stop(builder, &sweep, next_stop(builder, table, &index));
    if (sweep.unsized_end == UNKNOWN) /* nothing says where the last symbol ends */
        sweep.unsized_end = saturating_add(sweep.at, 1);
    sweep_to(&sweep, UNKNOWN);
    VECTOR_FREE(&sweep.sized);
    for (size_t i = 0; pool_count(&table->sharers) && i < table->ranges.count; i++) {
        struct function_range *range = &table->ranges.items[i];
        range->is_shared = pool_find(&table->sharers, &range->start, sizeof range->start);
    }
}

void builder_finish(struct table_builder *builder, struct symbol_table *table) {
    VECTOR_EACH (symbol, &builder->symbols) {
        if (builder->is_arm && is_function(symbol))
            symbol->address &= ~(uint64_t)1; /* the Thumb bit */
    }
    VECTOR_SORT_BY_KEY(&builder->symbols, compare_symbols);
    VECTOR_SORT(&builder->sections, compare_sections);
    VECTOR_SORT(&builder->outputs, compare_sections);
    make_ranges(builder, table);
    table_index(table);
    table_find_bounds(table, builder);
    table->variables = builder->variables;
    builder->variables = (variable_list){0};
    variables_finish(&table->variables);
    builder->symbols.count = builder->sections.count = builder->outputs.count = 0;
    builder->is_arm = builder->has_code_start = builder->has_text_start = false;
}

void builder_free(struct table_builder *builder) {
    VECTOR_FREE(&builder->symbols);
    VECTOR_FREE(&builder->variables);
    VECTOR_FREE(&builder->sections);
    VECTOR_FREE(&builder->outputs);
}
