/* The output of nm, with or without sizes, and so also System.map and /proc/kallsyms. */
#include <ctype.h>

#include "symbols/file.h"

enum { FEWEST_ADDRESS_DIGITS = 4 };

static bool parse_row(struct span line, struct symbol *symbol, char *type, struct span *name) {
    *symbol = (struct symbol){0};
    struct span word = span_take_word(&line);
    if (word.size < FEWEST_ADDRESS_DIGITS || !span_to_hex(word, &symbol->address))
        return false;
    word = span_take_word(&line);
    if (word.size > 1 && span_to_hex(word, &symbol->size))
        word = span_take_word(&line);
    if (word.size != 1 || !isalpha((uint8_t)word.data[0]))
        return false;
    *type = word.data[0];
    *name = line;
    span_split(line, "\t", name, NULL); /* `nm -l` adds a source position, and kallsyms a module */
    return name->size;
}

static bool recognise(struct span line) {
    struct symbol symbol;
    char type = 0;
    return parse_row(line, &symbol, &type, &line);
}

static enum symbol_kind kind_of(char type, struct span name) {
    static const char *const ends_of_code[] = {"etext", "_etext", "__etext", NULL};
    if (!strchr("TtWwi", type) || span_is_any(name, ends_of_code))
        return SYMBOL_DATA;
    return type == 't' ? SYMBOL_LOCAL : type == 'T' || type == 'i' ? SYMBOL_GLOBAL : SYMBOL_WEAK;
}

/* Constants have unnamed strings between them, so only a writable one runs to the next symbol. */
static void add_variable(struct table_builder *builder, struct symbol symbol, char type,
                         struct span name) {
    bool runs_to_next = !symbol.size && strchr("BbDdGgSs", type);
    if (strchr("BbDdGgSsRrVu", type))
        builder_add_variable(builder,
                             (struct variable){symbol.address, runs_to_next ? UNKNOWN : symbol.size,
                                               .is_global = isupper((uint8_t)type),
                                               .runs_to_next = runs_to_next},
                             name);
}

static void parse(struct map_parser *parser) {
    bool has_sizes = false;
    for (struct span line; lines_next(&parser->lines, &line);) {
        struct symbol symbol;
        char type = 0;
        struct span name;
        /* Constants and debug symbols are not at addresses, so they end no function. */
        if (!parse_row(line, &symbol, &type, &name) || strchr("AaNU", type))
            continue;
        symbol.kind = kind_of(type, name);
        builder_add(&parser->builder, symbol, name);
        add_variable(&parser->builder, symbol, type, name);
        has_sizes |= symbol.size != 0;
    }
    VECTOR_EACH (variable, &parser->builder.variables) {
        if (has_sizes && variable->runs_to_next) /* then a row with none is only a label */
            variable->size = 0;
    }
    map_end_table(parser, span_of(""));
}

const struct map_format nm_listing = {"nm listing", recognise, parse};
