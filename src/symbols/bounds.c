/* Where a table's code and its image start and end, which placing it depends on. */
#include "symbols/table.h"

enum {
    IMAGE_GAP = 4 * KIB, /* constants this close after the code are part of the same image */
    MEMORY_GAP = MIB,    /* what lies this far apart is in different memories */
};

/* A walk up through a program's parts, in search of the memory that holds most of its code. */
struct memory_search {
    const struct symbol_table *table;
    struct interval current, best;
    uint64_t best_bytes;
    size_t next_range;
};

static void end_memory(struct memory_search *search) {
    uint64_t bytes = 0;
    for (; search->next_range < search->table->ranges.count; search->next_range++) {
        const struct function_range *range = &search->table->ranges.items[search->next_range];
        if (range->from >= search->current.to)
            break;
        bytes += range->from >= search->current.from ? range->to - range->from : 0;
    }
    if (bytes > search->best_bytes) {
        search->best = search->current;
        search->best_bytes = bytes;
    }
}

static void take_part(struct memory_search *search, uint64_t from, uint64_t to) {
    if (!search->current.to || from > saturating_add(search->current.to, MEMORY_GAP)) {
        end_memory(search);
        search->current.from = from;
    }
    search->current.to = MAX(search->current.to, to);
}

/* Not every kind of file lists sections, or says which are copied to RAM. */
static struct interval find_stored(const struct symbol_table *table,
                                   const struct table_builder *builder) {
    struct memory_search search = {.table = table};
    VECTOR_EACH (output, &builder->outputs)
        take_part(&search, output->from, output->to);
    for (size_t i = 0; !builder->outputs.count && i < builder->sections.count; i++)
        take_part(&search, builder->sections.items[i].from, builder->sections.items[i].to);
    bool has_sections = builder->outputs.count || builder->sections.count;
    for (size_t i = 0; !has_sections && i < builder->symbols.count; i++) {
        const struct symbol *symbol = &builder->symbols.items[i];
        take_part(&search, symbol->address, saturating_add(symbol->address, MAX(symbol->size, 1)));
    }
    end_memory(&search);
    const struct function_range *last = table_find(table, search.best.to - 1);
    search.best.to = last ? last->to : search.best.to;
    return search.best;
}

static void extend_image(struct symbol_table *table, uint64_t from, uint64_t to) {
    table->whole_end = MAX(table->whole_end, to);
    if (from >= table->code_start && from <= saturating_add(table->image_end, IMAGE_GAP))
        table->image_end = MAX(table->image_end, to);
}

void table_find_bounds(struct symbol_table *table, const struct table_builder *builder) {
    table->code_start = table->ranges.count ? table->ranges.items[0].from : UNKNOWN;
    table->code_end = table->ranges.count ? table->ranges.items[table->ranges.count - 1].to : 0;
    if (builder->has_code_start)
        table->code_start = MIN(table->code_start, builder->code_start);
    VECTOR_EACH (section, &builder->sections) {
        if (section->is_code)
            table->code_start = MIN(table->code_start, section->from);
    }
    table->image_end = table->code_end;
    VECTOR_EACH (section, &builder->sections)
        extend_image(table, section->from, section->to);
    VECTOR_EACH (symbol, &builder->symbols)
        extend_image(table, symbol->address, saturating_add(symbol->address, symbol->size));
    table->stored = find_stored(table, builder);
    table->text_start = builder->has_text_start ? builder->text_start : UNKNOWN;
}
