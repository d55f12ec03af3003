#include "symbols/dwarf_index.h"

#include <dwarf.h>

const char *die_name(Dwarf_Die *die) {
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    for (size_t i = 0; !name && i < COUNT_OF(attributes); i++) {
        Dwarf_Attribute attribute;
        name = dwarf_formstring(dwarf_attr_integrate(die, attributes[i], &attribute));
    }
    return name;
}

static int compare_ranges(const void *left, const void *right) {
    const struct die_range *a = left;
    const struct die_range *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(b->unit, a->unit);
}

static void finish_ranges(struct die_ranges *ranges) {
    VECTOR_SORT(&ranges->sorted, compare_ranges);
    ranges->built = !memory_has_failed();
}

static const struct die_range *find_range(const struct die_ranges *ranges, uint64_t address) {
    size_t low = VECTOR_COUNT_UP_TO(&ranges->sorted, address);
    return low && address < ranges->sorted.items[low - 1].to ? &ranges->sorted.items[low - 1]
                                                             : NULL;
}

/* A clone's symbol has a suffix, as in "f.constprop.0". */
static bool is_function(Dwarf_Die *die, const struct function_range *function) {
    struct span symbol = span_of(function ? function->name : NULL);
    const char *name = die_name(die);
    return name && span_take(&symbol, name) && (!symbol.size || symbol.data[0] == '.');
}

static void add_function(struct dwarf_unit *unit, Dwarf_Die *die,
                         const struct function_range *at_zero) {
    Dwarf_Addr base = 0;
    Dwarf_Addr from = 0;
    Dwarf_Addr to = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &from, &to)) > 0;) {
        if (from < to && (from || is_function(die, at_zero))) {
            VECTOR_PUSH(&unit->functions.sorted, (struct die_range){from, to, *die, 0});
        } else if (!from && to) {
            VECTOR_PUSH(&unit->discarded, *die);
            unit->discarded_end = MAX(unit->discarded_end, to);
        }
    }
}

/* Functions lie at any depth: in namespaces, in classes, and as lambdas in other functions. */
static void index_functions(struct dwarf_unit *unit, const struct function_range *at_zero) {
    VECTOR(Dwarf_Die) pending = {0};
    Dwarf_Die die;
    unit->functions.sorted.count = unit->discarded.count = 0;
    if (!dwarf_child(&unit->entries, &die))
        VECTOR_PUSH(&pending, die);
    while (pending.count) {
        Dwarf_Die next;
        die = pending.items[--pending.count];
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_function(unit, &die, at_zero);
        if (!dwarf_siblingof(&die, &next))
            VECTOR_PUSH(&pending, next);
        if (dwarf_tag(&die) != DW_TAG_inlined_subroutine && !dwarf_child(&die, &next))
            VECTOR_PUSH(&pending, next);
    }
    VECTOR_FREE(&pending);
    finish_ranges(&unit->functions);
}

/* Its own ranges cannot tell code at 0 from discarded code, but its functions can. */
static void add_unit(struct dwarf_index *index, struct dwarf_unit *unit,
                     const struct function_range *at_zero) {
    size_t place = (size_t)(unit - index->units.items);
    Dwarf_Addr base = 0;
    Dwarf_Addr from = 0;
    Dwarf_Addr to = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit->die, at, &base, &from, &to)) > 0;) {
        if (!from && at_zero && !unit->functions.built)
            index_functions(unit, at_zero);
        const struct die_range *first = from ? NULL : find_range(&unit->functions, 0);
        if (from < to && (from || (first && !unit->discarded.count)))
            VECTOR_PUSH(&index->by_address.sorted, (struct die_range){from, to, unit->die, place});
        else if (first)
            VECTOR_PUSH(&index->by_address.sorted,
                        (struct die_range){0, first->to, unit->die, place});
    }
}

void dwarf_index_build(struct dwarf_index *index, Dwarf *dwarf,
                       const struct function_range *at_zero) {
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
    VECTOR_EACH (each, &index->units)
        add_unit(index, each, at_zero);
    finish_ranges(&index->by_address);
}

struct dwarf_unit *dwarf_index_find(struct dwarf_index *index, uint64_t address,
                                    const struct function_range *at_zero,
                                    const struct die_range **function) {
    const struct die_range *range = find_range(&index->by_address, address);
    struct dwarf_unit *unit = range ? &index->units.items[range->unit] : NULL;
    if (unit && !unit->functions.built)
        index_functions(unit, at_zero);
    *function = unit ? find_range(&unit->functions, address) : NULL;
    return unit;
}

void dwarf_index_free(struct dwarf_index *index) {
    VECTOR_EACH (unit, &index->units) {
        VECTOR_FREE(&unit->functions.sorted);
        VECTOR_FREE(&unit->discarded);
    }
    VECTOR_FREE(&index->units);
    VECTOR_FREE(&index->by_address.sorted);
}
