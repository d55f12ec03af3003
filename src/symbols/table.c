#include "symbols/table.h"

#include "base/memo.h"
#include "base/ranking.h"
#include "symbols/elf.h"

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

const char *table_add_sharers(struct symbol_table *table, struct sharers *sharers) {
    struct sharers *kept = POOL_ENTRY(&table->sharers, struct sharers, sharers->start);
    sharers_free(kept ? kept : sharers);
    if (!kept)
        return NULL;
    *kept = *sharers;
    struct buffer name = {0};
    sharers_add_name(&name, kept);
    const char *text = arena_copy(&table->shared_names, buffer_span(&name));
    buffer_free(&name);
    return text;
}

const struct sharers *table_sharers(const struct symbol_table *table,
                                    const struct function_range *function) {
    return function->is_shared
               ? pool_find(&table->sharers, &function->start, sizeof function->start)
               : NULL;
}

void table_free(struct symbol_table *table) {
    for (size_t id = 1; id <= pool_count(&table->sharers); id++)
        sharers_free(pool_at(&table->sharers, id));
    pool_free(&table->sharers);
    arena_free(&table->shared_names);
    VECTOR_FREE(&table->ranges);
    VECTOR_FREE(&table->variables);
    VECTOR_FREE(&table->code_segments);
    VECTOR_FREE(&table->sources);
    debug_info_free(table->debug_info);
}
