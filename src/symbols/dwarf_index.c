#include "symbols/dwarf_index.h"

#include <dwarf.h>

#include "base/ranking.h"
#include "symbols/dwarf_entries.h"

/* A search goes backwards, and the linker keeps the first of several copies. */
static int compare_ranges(const void *left, const void *right) {
    const struct die_range *a = left;
    const struct die_range *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(b->order, a->order);
}

static void add_ranges(struct die_ranges *ranges, Dwarf_Die *die, size_t order) {
    Dwarf_Addr base = 0;
    Dwarf_Addr from = 0;
    Dwarf_Addr to = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &from, &to)) > 0;)
        if (from < to)
            VECTOR_PUSH(&ranges->sorted, (struct die_range){from, to, *die, order});
}

static void finish_ranges(struct die_ranges *ranges) {
    VECTOR_SORT_BY_KEY(&ranges->sorted, compare_ranges);
    ranges->built = !memory_has_failed();
}

/* The last range that starts at or before the address, or NULL. */
static struct die_range *last_up_to(const struct die_ranges *ranges, uint64_t address) {
    size_t count = ranges->sorted.items ? VECTOR_COUNT_UP_TO(&ranges->sorted, address) : 0;
    return count ? &ranges->sorted.items[count - 1] : NULL;
}

/* The one before it, if that has the same start. */
static struct die_range *next_alike(const struct die_ranges *ranges, struct die_range *range) {
    return range > ranges->sorted.items && range[-1].from == range->from ? range - 1 : NULL;
}

/* Functions lie at any depth: in namespaces, in classes, and as lambdas in other functions. */
static const struct die_ranges *functions_of(struct dwarf_unit *unit) {
    VECTOR(Dwarf_Die) pending = {0};
    Dwarf_Die die;
    if (unit->functions.built)
        return &unit->functions;
    unit->functions.sorted.count = 0;
    if (!dwarf_child(&unit->entries, &die))
        VECTOR_PUSH(&pending, die);
    while (pending.count) {
        Dwarf_Die next;
        die = pending.items[--pending.count];
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_ranges(&unit->functions, &die, unit->functions.sorted.count);
        if (!dwarf_siblingof(&die, &next))
            VECTOR_PUSH(&pending, next);
        if (dwarf_tag(&die) != DW_TAG_inlined_subroutine && !dwarf_child(&die, &next))
            VECTOR_PUSH(&pending, next);
    }
    VECTOR_FREE(&pending);
    finish_ranges(&unit->functions);
    return &unit->functions;
}

void dwarf_index_build(struct dwarf_index *index, Dwarf *dwarf) {
    dwarf_index_free(index);
    struct dwarf_unit unit = {0};
    uint8_t type = 0;
    for (Dwarf_CU *at = NULL;
         dwarf && !dwarf_get_units(dwarf, at, &at, NULL, &type, &unit.die, NULL);) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        unit.entries = unit.die;
        if (type == DW_UT_skeleton)
            dwarf_cu_info(at, NULL, NULL, NULL, &unit.entries, NULL, NULL, NULL);
        unit.lacks_entries = !unit.entries.addr;
        if (unit.lacks_entries)
            unit.entries = unit.die;
        VECTOR_PUSH(&index->units, unit);
    }
    for (size_t i = 0; i < index->units.count; i++)
        add_ranges(&index->by_address, &index->units.items[i].die, i);
    finish_ranges(&index->by_address);
}

static void find_in_unit(struct dwarf_index *index, struct dwarf_unit *unit, uint64_t address) {
    const struct die_ranges *functions = functions_of(unit);
    size_t count = index->found.count;
    for (struct die_range *range = last_up_to(functions, address); range && range->from;
         range = next_alike(functions, range))
        if (address < range->to)
            VECTOR_PUSH(&index->found, (struct dwarf_code){unit, range, false});
    if (index->found.count == count)
        VECTOR_PUSH(&index->found, (struct dwarf_code){unit, NULL, false});
}

/* Whether the entry has the name and the size of the symbol. */
static bool is_symbol(const struct symbol_table *table, const struct function_range *symbol,
                      struct die_range *function) {
    const struct function_range *last = table_find(table, function->to - 1);
    const struct function_range *after = table_find(table, function->to);
    const struct sharers *sharers = table_sharers(table, symbol);
    const char *name = die_name(&function->die);
    return function->from == symbol->start && last && last->start == symbol->start &&
           (!after || after->start != symbol->start) && name &&
           (sharers ? sharers_find(sharers, name) != NULL : symbol_is_of(symbol->name, name));
}

/* The linker moves all that it discards to 0. Only a symbol shows which code really is there. */
static void find_among_discarded(struct dwarf_index *index, const struct symbol_table *table,
                                 uint64_t address) {
    const struct function_range *symbol = table_find(table, address);
    const struct dwarf_unit *searched = NULL;
    for (struct die_range *section = last_up_to(&index->by_address, 0); symbol && section;
         section = next_alike(&index->by_address, section)) {
        struct dwarf_unit *unit = &index->units.items[section->order];
        if (address >= section->to || unit == searched)
            continue;
        searched = unit;
        const struct die_ranges *functions = functions_of(unit);
        for (struct die_range *range = last_up_to(functions, symbol->start); range;
             range = next_alike(functions, range))
            if (is_symbol(table, symbol, range))
                VECTOR_PUSH(&index->found, (struct dwarf_code){unit, range, true});
    }
}

void dwarf_index_find(struct dwarf_index *index, const struct symbol_table *table, uint64_t address,
                      uint64_t bias, bool wants_all) {
    const struct dwarf_unit *searched = NULL;
    index->found.count = 0;
    address -= bias;
    for (struct die_range *section = last_up_to(&index->by_address, address);
         section && section->from && (wants_all || !searched);
         section = next_alike(&index->by_address, section)) {
        struct dwarf_unit *unit = &index->units.items[section->order];
        if (address < section->to && unit != searched) {
            find_in_unit(index, unit, address);
            searched = unit;
        }
    }
    if (!searched && !table->code_start && !bias)
        find_among_discarded(index, table, address);
}

void dwarf_index_free(struct dwarf_index *index) {
    VECTOR_EACH (unit, &index->units) {
        VECTOR_FREE(&unit->functions.sorted);
        line_table_free(&unit->lines);
    }
    VECTOR_FREE(&index->units);
    VECTOR_FREE(&index->by_address.sorted);
    VECTOR_FREE(&index->found);
}
