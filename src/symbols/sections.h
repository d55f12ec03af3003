/* Maps do not say which sections hold code, so their names must. */
#pragma once

#include "symbols/table.h"

enum section_kind { SECTION_UNKNOWN, SECTION_CODE, SECTION_DATA, SECTION_NOT_LOADED };

enum section_kind section_kind_of(struct span name);

/* Whether a symbol has a name that linker scripts give to the bounds of a section. */
bool section_is_marked_by(struct span symbol);

/* Where a GNU ld or lld map has got to. */
struct linked_section {
    enum section_kind output_kind;
    bool is_code; /* the current input section */
    uint64_t from, to;
};

void section_start_output(struct linked_section *section, struct table_builder *builder,
                          struct span name);
void section_start_input(struct linked_section *section, struct table_builder *builder,
                         struct span name, uint64_t address, uint64_t size);

/* Adds a symbol of the current input section, as a function if that holds code. */
void section_add_symbol(const struct linked_section *section, struct table_builder *builder,
                        struct symbol symbol, struct span name);
