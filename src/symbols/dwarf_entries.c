#include "symbols/dwarf_entries.h"

#include <dwarf.h>

#include "base/vector.h"

enum { LONGEST_CHAIN = 16 };

/* Older libdw looks for what `dwz -5` moved in the wrong file, and may find another entry there. */
static bool follow(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    if (!dwarf_attr(die, name, &attribute))
        return false;
    if (attribute.form != DW_FORM_ref_sup4 && attribute.form != DW_FORM_ref_sup8)
        return dwarf_formref_die(&attribute, die);
    Dwarf_Word offset = 0;
    Dwarf *shared = dwarf_getalt(dwarf_cu_getdwarf(die->cu));
    attribute.form = attribute.form == DW_FORM_ref_sup4 ? DW_FORM_data4 : DW_FORM_data8;
    return shared && !dwarf_formudata(&attribute, &offset) && dwarf_offdie(shared, offset, die);
}

/* A copy of a function leaves most attributes to its original, and that to its declaration. */
static Dwarf_Attribute *inherited(Dwarf_Die die, unsigned name, Dwarf_Attribute *attribute) {
    for (int step = 0; step < LONGEST_CHAIN; step++) {
        if (dwarf_attr(&die, name, attribute))
            return attribute;
        if (!follow(&die, DW_AT_abstract_origin) && !follow(&die, DW_AT_specification))
            break;
    }
    return NULL;
}

const char *die_name(Dwarf_Die *die) {
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    for (size_t i = 0; !name && i < COUNT_OF(attributes); i++) {
        Dwarf_Attribute attribute;
        name = dwarf_formstring(inherited(*die, attributes[i], &attribute));
    }
    return name;
}

static uint64_t number_of(Dwarf_Attribute *attribute) {
    Dwarf_Word value = 0;
    return dwarf_formudata(attribute, &value) ? 0 : value;
}

uint64_t die_line(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    return number_of(inherited(*die, DW_AT_decl_line, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return number_of(dwarf_attr(die, name, &attribute));
}

/* A return address may have a Thumb bit. No call is so short that this could confuse two. */
static bool returns_to(Dwarf_Die *die, uint64_t return_address) {
    int tag = dwarf_tag(die);
    Dwarf_Attribute attribute;
    Dwarf_Addr address = 0;
    return (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) &&
           !dwarf_formaddr(dwarf_attr(die,
                                      tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc,
                                      &attribute),
                           &address) &&
           return_address - address <= 1;
}

const char *die_callee(Dwarf_Die *function, uint64_t return_address) {
    VECTOR(Dwarf_Die) pending = {0};
    const char *name = NULL;
    Dwarf_Die next;
    if (!dwarf_child(function, &next))
        VECTOR_PUSH(&pending, next);
    while (pending.count && !name) {
        Dwarf_Die die = pending.items[--pending.count];
        if (!dwarf_siblingof(&die, &next))
            VECTOR_PUSH(&pending, next);
        if (dwarf_tag(&die) != DW_TAG_subprogram && !dwarf_child(&die, &next))
            VECTOR_PUSH(&pending, next);
        if (returns_to(&die, return_address) &&
            (follow(&die, DW_AT_call_origin) || follow(&die, DW_AT_abstract_origin)))
            name = die_name(&die);
    }
    VECTOR_FREE(&pending);
    return name;
}
