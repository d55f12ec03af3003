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

    /* The current input section. */
    bool is_code, holds_variables, is_common;
    uint64_t from, to;
    size_t namesake; /* from 1, the builder's variable that only the section's name gave */
};

void section_start_output(struct linked_section *section, struct table_builder *builder,
                          struct span name);
void section_start_input(struct linked_section *section, struct table_builder *builder,
                         struct span name, uint64_t address, uint64_t size);

/* A switch's table is in ".rodata.FUNCTION", which looks like the section of a variable. */
void sections_drop_tables_of_functions(struct table_builder *builder);

/* Adds a symbol of the current input section, as a function or a variable. */
void section_add_symbol(const struct linked_section *section, struct table_builder *builder,
                        struct symbol symbol, struct span name);
