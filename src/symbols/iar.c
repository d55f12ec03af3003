/* Maps of IAR's ILINK. */
#include "symbols/file.h"

static bool recognise(struct span line) {
    return span_is(line, "*** ENTRY LIST") ||
           (span_starts(line, "#") && span_contains(line, "IAR ELF Linker"));
}

/* "0x2000'0018" */
static bool parse_number(struct span word, uint64_t *value) {
    char digits[32];
    size_t length = 0;
    for (size_t i = 0; i < word.size && length < sizeof digits; i++)
        if (word.data[i] != '\'')
            digits[length++] = word.data[i];
    return span_to_address((struct span){digits, length}, value);
}

/* Takes a number from the end of the text. */
static bool take_last_number(struct span *text, uint64_t *value) {
    struct span before = span_of("");
    struct span word = span_trim(*text);
    span_split_last(word, " ", &before, &word);
    if (!parse_number(word, value))
        return false;
    *text = span_trim(before);
    return true;
}

/* ".text  ro code  0x08000188  0x858  main.o [1]"; later versions add the alignment before the
 * size. */
static void take_placement(struct table_builder *builder, struct span line) {
    static const char *const kinds[] = {"code", "const", "data", NULL};
    struct span kind;
    while ((kind = span_take_word(&line)).size && !span_is_any(kind, kinds))
        continue;
    uint64_t address = 0;
    uint64_t size = 0;
    bool has_address = parse_number(span_take_word(&line), &address);
    if (!span_starts(line, "0x"))
        span_take_word(&line);
    if (has_address && parse_number(span_take_word(&line), &size))
        builder_add_section(builder, address, size, span_is(kind, "code"));
}

/* "name  address  [size]  Code  Gb  object". A long name is on the line before. */
static bool take_entry(struct table_builder *builder, struct span line, struct span wrapped_name) {
    struct span before;
    struct span after;
    bool is_code = span_split(line, "  Code  ", &before, &after);
    bool is_data = !is_code && span_split(line, "  Data  ", &before, &after);
    if (!is_code && !is_data && !span_split(line, "  --  ", &before, &after))
        return false;
    struct symbol symbol = {0};
    if (!take_last_number(&before, &symbol.size))
        return false;
    if (!take_last_number(&before, &symbol.address)) {
        symbol.address = symbol.size;
        symbol.size = 0;
    }
    bool is_global = span_starts(span_trim(after), "Gb");
    struct span name = before.size ? before : wrapped_name;
    symbol.kind = !is_code ? SYMBOL_DATA : is_global ? SYMBOL_GLOBAL : SYMBOL_LOCAL;
    builder_add(builder, symbol, name);
    if (is_data)
        builder_add_variable(
            builder, (struct variable){symbol.address, symbol.size, .is_global = is_global}, name);
    return true;
}

static void parse(struct map_parser *parser) {
    enum { HEADER, PLACEMENTS, ENTRIES, OTHER } part = HEADER;
    struct buffer previous = {0};
    for (struct span line; lines_next(&parser->lines, &line);) {
        line = span_trim(line);
        if (span_take(&line, "*** "))
            part = span_is(line, "PLACEMENT SUMMARY") ? PLACEMENTS
                   : span_is(line, "ENTRY LIST")      ? ENTRIES
                                                      : OTHER;
        else if (part == HEADER)
            parser->builder.is_arm |= span_contains(line, " for ARM");
        else if (part == PLACEMENTS)
            take_placement(&parser->builder, line);
        else if (part == ENTRIES && line.size)
            buffer_set(&previous, take_entry(&parser->builder, line, buffer_span(&previous))
                                      ? span_of("")
                                      : line);
    }
    buffer_free(&previous);
    map_end_table(parser, span_of(""));
}

const struct map_format iar_map = {"IAR map", recognise, parse};
