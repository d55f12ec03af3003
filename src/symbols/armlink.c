/* Maps of armlink, from RVCT and from Keil. */
#include "symbols/file.h"

struct row {
    struct span name, type;
    uint64_t address, size;
};

static bool recognise(struct span line) {
    return span_starts(line, "ARM Linker, ") || span_is(line, "Image Symbol Table") ||
           (span_starts(line, "Component: ") && span_contains(line, "armlink")) ||
           (span_starts(line, "Symbol Name ") && span_ends(line, "Object(Section)"));
}

/* What follows a name: "0x00008001   Thumb Code    14  codec.o(.text)". */
static bool parse_columns(struct span text, struct row *row) {
    static const char *const types[] = {"Code", "Data", "Section", "Number", NULL};
    if (!span_take_address(&text, &row->address) || !span_take_blanks(&text))
        return false;
    row->type = span_take_word(&text);
    for (size_t skipped = 0; skipped < 2 && !span_is_any(row->type, types); skipped++)
        row->type = span_take_word(&text); /* an overlay number, and "ARM" or "Thumb" */
    return span_is_any(row->type, types) && span_to_decimal(span_take_word(&text), &row->size);
}

/* Names hold spaces and shift the columns, so each " 0x" is tried as the address. */
static bool parse_row(struct span line, struct row *row) {
    for (struct span rest = line; span_split(rest, " 0x", NULL, &rest);) {
        size_t at = line.size - rest.size - strlen("0x");
        row->name = span_trim(span_first(line, at));
        if (row->name.size && parse_columns(span_after(line, at), row)) {
            span_take_suffix(&row->name, " (EXPORTED)");
            return true;
        }
    }
    return false;
}

static void take_row(struct table_builder *builder, const struct row *row, bool global) {
    struct symbol symbol = {.address = row->address, .size = row->size, .kind = SYMBOL_DATA};
    if (span_is(row->name, "Image$$ER_RO$$Base")) {
        builder->code_start = row->address;
        builder->has_code_start = true;
    }
    if (span_is(row->type, "Code"))
        symbol.kind = global ? SYMBOL_GLOBAL : SYMBOL_LOCAL;
    if (span_is(row->type, "Data"))
        builder_add_variable(
            builder, (struct variable){row->address, row->size, .is_global = global}, row->name);
    if (span_is(row->type, "Section"))
        builder_add_section(builder, row->address, row->size, false);
    else if (!span_is(row->type, "Number"))
        builder_add(builder, symbol, row->name);
}

static void parse(struct map_parser *parser) {
    bool global = false;
    for (struct span line; lines_next(&parser->lines, &line);) {
        struct row row;
        line = span_trim(line);
        if (span_is(line, "Memory Map of the image"))
            break;
        if (span_ends(line, " Symbols"))
            global = span_starts(line, "Global");
        else if (parse_row(line, &row))
            take_row(&parser->builder, &row, global);
    }
    parser->builder.is_arm = true;
    map_end_table(parser, span_of(""));
}

const struct map_format armlink_map = {"armlink map", recognise, parse};
