#include "symbols/table.h"

#include "base/memo.h"
#include "base/ranking.h"
#include "symbols/elf.h"
#include "symbols/sections.h"

const struct function_range *table_find(const struct symbol_table *table, uint64_t address) {
    size_t low = VECTOR_COUNT_UP_TO(&table->ranges, address);
    const struct function_range *range = low ? &table->ranges.items[low - 1] : NULL;
    return range && address < range->to && range->name ? range : NULL;
}

struct namesakes {
    uint64_t last_start;
    uint16_t count;
};

static void number_homonyms(struct symbol_table *table) {
    struct pool names = {0};
    struct memo by_name = {0};
    id_list name_of_range = {0};
    VECTOR_EACH (range, &table->ranges) {
        const char *name =
            range->name && !range->is_fragment ? pool_add_text(&names, span_of(range->name)) : NULL;
        struct namesakes *so_far = name ? MEMO(&by_name, struct namesakes, name) : NULL;
        if (so_far && (!so_far->count || so_far->last_start != range->start))
            *so_far =
                (struct namesakes){range->start, (uint16_t)MIN(so_far->count + 1, UINT16_MAX)};
        range->homonym = so_far ? so_far->count : 0;
        VECTOR_PUSH(&name_of_range, pool_id(name));
    }
    for (size_t i = 0; i < name_of_range.count; i++) {
        const struct namesakes *all = MEMO_AT(&by_name, struct namesakes, name_of_range.items[i]);
        if (all && all->count == 1)
            table->ranges.items[i].homonym = 0;
    }
    pool_free(&names);
    memo_free(&by_name);
    VECTOR_FREE(&name_of_range);
    table->knows_homonyms = !memory_has_failed();
}

uint16_t table_homonym(struct symbol_table *table, const struct function_range *function) {
    if (!table->knows_homonyms)
        number_homonyms(table);
    return function->homonym;
}

const char *table_source(const struct symbol_table *table, const struct function_range *function) {
    size_t low = VECTOR_COUNT_UP_TO(&table->sources, function->start | 1); /* with a Thumb bit */
    const struct function_source *source = low ? &table->sources.items[low - 1] : NULL;
    return source && source->address >= function->start ? source->file : NULL;
}

void table_free(struct symbol_table *table) {
    VECTOR_FREE(&table->ranges);
    VECTOR_FREE(&table->variables);
    VECTOR_FREE(&table->code_segments);
    VECTOR_FREE(&table->sources);
    debug_info_free(table->debug_info);
}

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

static struct stop next_stop(const struct table_builder *builder, size_t *index) {
    struct stop stop = {.address = builder->symbols.items[*index].address};
    for (; *index < builder->symbols.count; ++*index) {
        const struct symbol *symbol = &builder->symbols.items[*index];
        if (symbol->address != stop.address)
            break;
        stop.has_symbol |= !is_mark(symbol);
        if (is_mark(symbol) && !stop.mark)
            stop.mark = symbol;
        else if (is_function(symbol) && !stop.function)
            stop.function = symbol;
        else if (symbol->kind == SYMBOL_DATA && stop.function && stop.function->kind == SYMBOL_WEAK)
            stop.function = NULL;
    }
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
                    (struct function_range){sweep->at, to, function->address, function->name, 0,
                                            function->kind == SYMBOL_FRAGMENT});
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
    for (size_t index = 0; index < builder->symbols.count;)
        take_stop(builder, &sweep, next_stop(builder, &index));
    if (sweep.unsized_end == UNKNOWN) /* nothing says where the last symbol ends */
        sweep.unsized_end = saturating_add(sweep.at, 1);
    sweep_to(&sweep, UNKNOWN);
    VECTOR_FREE(&sweep.sized);
}

void builder_finish(struct table_builder *builder, struct symbol_table *table) {
    bool sorted = true;
    VECTOR_EACH (symbol, &builder->symbols) {
        if (builder->is_arm && is_function(symbol))
            symbol->address &= ~(uint64_t)1; /* the Thumb bit */
        sorted &= symbol == builder->symbols.items || symbol[-1].address < symbol->address;
    }
    if (!sorted)
        VECTOR_SORT(&builder->symbols, compare_symbols);
    VECTOR_SORT(&builder->sections, compare_sections);
    VECTOR_SORT(&builder->outputs, compare_sections);
    make_ranges(builder, table);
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
