#include "symbols/table.h"

#include <xxhash.h>

#include "base/memo.h"
#include "base/ranking.h"
#include "symbols/elf.h"

void table_index(struct symbol_table *table) {
    const struct function_range *ranges = table->ranges.items;
    size_t count = table->ranges.count;
    table->stretches.count = 0;
    if (!count || !VECTOR_RESERVE(&table->stretches, count + 1))
        return;
    /* Strays at either end, such as a kernel's modules, must not make the stretches long. */
    table->first_stretch = ranges[count / 16].from;
    uint64_t extent = ranges[count - 1 - count / 16].from - table->first_stretch;
    for (table->stretch_bits = 0; extent >> table->stretch_bits >= count;)
        table->stretch_bits++;
    size_t before = 0;
    for (uint64_t at = 0; at <= (extent >> table->stretch_bits); at++) {
        while (ranges[before].from < table->first_stretch + (at << table->stretch_bits))
            before++;
        table->stretches.items[table->stretches.count++] = (uint32_t)before;
    }
}

/* The places of the ranges that may start near the address. */
static struct interval ranges_near(const struct symbol_table *table, uint64_t address) {
    uint64_t stretch = (address - table->first_stretch) >> table->stretch_bits;
    bool is_indexed = address >= table->first_stretch && table->stretches.count &&
                      stretch < table->stretches.count - 1;
    return is_indexed ? (struct interval){table->stretches.items[stretch],
                                          table->stretches.items[stretch + 1]}
                      : (struct interval){0, table->ranges.count};
}

void table_prefetch(const struct symbol_table *table, uint64_t address) {
    struct interval near = ranges_near(table, address);
    if (near.from) {
        __builtin_prefetch(&table->ranges.items[near.from - 1]);
        __builtin_prefetch(&table->ranges.items[(near.from + near.to) / 2]);
    }
}

const struct function_range *table_find(const struct symbol_table *table, uint64_t address) {
    struct interval near = ranges_near(table, address);
    size_t low = near.from;
    if (near.to)
        low += vector_count_up_to(table->ranges.items + low, near.to - low,
                                  sizeof *table->ranges.items, address);
    const struct function_range *range = low ? &table->ranges.items[low - 1] : NULL;
    return range && address < range->to && range->name ? range : NULL;
}

struct namesakes {
    uint64_t last_start;
    uint16_t count;
};

/* By their places, the ranges whose names hash like another's: few, and so quick to intern. */
static id_list find_likely_homonyms(const struct symbol_table *table) {
    enum { BUCKETS_FOR_A_NAME = 8 };
    size_t buckets = BUCKETS_FOR_A_NAME * table->ranges.count;
    uint8_t *counts = memory_new(buckets, sizeof *counts);
    size_t *bucket_of = memory_new(table->ranges.count, sizeof *bucket_of);
    id_list likely = {0};
    for (uint32_t i = 0; counts && bucket_of && i < table->ranges.count; i++) {
        const struct function_range *range = &table->ranges.items[i];
        if (!range->name || range->is_fragment)
            continue;
        bucket_of[i] = XXH3_64bits(range->name, strlen(range->name)) % buckets;
        counts[bucket_of[i]] = counts[bucket_of[i]] ? 2 : 1;
        VECTOR_PUSH(&likely, i);
    }
    size_t kept = 0;
    VECTOR_EACH (place, &likely) {
        if (counts[bucket_of[*place]] > 1)
            likely.items[kept++] = *place;
    }
    likely.count = kept;
    free(counts);
    free(bucket_of);
    return likely;
}

static void number_homonyms(struct symbol_table *table) {
    id_list likely = find_likely_homonyms(table);
    struct pool names = {0};
    struct memo by_name = {0};
    id_list name_of_range = {0};
    VECTOR_EACH (place, &likely) {
        struct function_range *range = &table->ranges.items[*place];
        const char *name = pool_add_text(&names, span_of(range->name));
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
            table->ranges.items[likely.items[i]].homonym = 0;
    }
    pool_free(&names);
    memo_free(&by_name);
    VECTOR_FREE(&likely);
    VECTOR_FREE(&name_of_range);
    table->knows_homonyms = !memory_has_failed();
}

uint16_t table_homonym(struct symbol_table *table, const struct function_range *function) {
    if (!table->knows_homonyms)
        number_homonyms(table);
    return function->homonym;
}

void table_prepare(struct symbol_table *table) {
    uint64_t bias = 0;
    number_homonyms(table);
    debug_info_dwarf(table->debug_info, &bias);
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
    VECTOR_FREE(&table->stretches);
    VECTOR_FREE(&table->variables);
    VECTOR_FREE(&table->code_segments);
    VECTOR_FREE(&table->sources);
    debug_info_free(table->debug_info);
}
