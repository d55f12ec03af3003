/* Maps of LLVM's lld, where only indentation tells the kinds of row apart. */
#include "symbols/file.h"
#include "symbols/sections.h"

enum { OUTPUT_INDENT = 1, INPUT_INDENT = 9, SYMBOL_INDENT = 17 };

/* Before version 7 there was one address column, not VMA and LMA. */
static bool recognise(struct span line) {
    return (span_starts(line, "VMA ") || span_starts(line, "Address ")) &&
           span_contains(line, " Align Out ") && span_ends(line, " Symbol");
}

static void take_row(struct table_builder *builder, struct linked_section *section,
                     struct span line, bool has_lma) {
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t load_address = 0;
    uint64_t unused = 0;
    if (!span_to_hex(span_take_word(&line), &address) ||
        (has_lma && !span_to_hex(span_take_word(&line), &load_address)) ||
        !span_to_hex(span_take_word(&line), &size) || !span_take_decimal(&line, &unused))
        return;
    size_t indent = span_take_blanks(&line);
    struct span name;
    if (indent >= SYMBOL_INDENT) {
        section_add_symbol(section, builder,
                           (struct symbol){.address = address, .size = size, .kind = SYMBOL_GLOBAL},
                           line);
    } else if (indent >= INPUT_INDENT) {
        if (span_split_last(line, ":(", NULL, &name) && span_take_suffix(&name, ")"))
            section_start_input(section, builder, name, address, size);
    } else if (indent >= OUTPUT_INDENT && !span_contains(line, "=")) {
        section_start_output(section, builder, line);
        if (section->output_kind != SECTION_NOT_LOADED)
            builder_add_output(builder, address, size, has_lma ? load_address : address);
        if (span_is(line, ".text")) {
            builder->text_start = address;
            builder->has_text_start = true;
        }
    }
}

static void parse(struct map_parser *parser) {
    struct linked_section section = {0};
    bool has_lma = true;
    for (struct span line; lines_next(&parser->lines, &line);) {
        if (recognise(span_trim(line)))
            has_lma = span_contains(line, "LMA");
        else
            take_row(&parser->builder, &section, line, has_lma);
    }
    sections_drop_tables_of_functions(&parser->builder);
    map_end_table(parser, span_of(""));
}

const struct map_format lld_map = {"lld map", recognise, parse};
