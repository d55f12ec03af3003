/* perf-PID.map, in which a just-in-time compiler lists its code as "START SIZE NAME". */
#include "model/address_space.h"
#include "symbols/file.h"

enum { FEWEST_ADDRESS_DIGITS = 5 };

static bool take_hex(struct span *line, uint64_t *value) {
    struct span word = span_take_word(line);
    return span_to_address(word, value) || span_to_hex(word, value);
}

static bool parse_row(struct span line, struct mapping *code, struct span *name) {
    *name = line;
    return span_take_word(&line).size >= FEWEST_ADDRESS_DIGITS && take_hex(name, &code->address) &&
           take_hex(name, &code->size) && name->size && code->address <= UINT64_MAX - code->size;
}

static bool recognise(struct span line) {
    struct mapping code;
    return parse_row(line, &code, &line);
}

struct row {
    struct mapping code;
    const char *name;
};

/* Memory is used again, so a later row replaces those that it overlaps. */
static void parse(struct map_parser *parser) {
    struct arena rows = {0};
    struct address_space space = {0};
    for (struct span line; lines_next(&parser->lines, &line);) {
        struct mapping code = {0};
        struct span name;
        struct row *row = parse_row(span_trim(line), &code, &name) && code.size
                              ? arena_alloc(&rows, sizeof *row)
                              : NULL;
        if (row)
            *row = (struct row){code, arena_copy(&rows, name)};
        struct segment *added = row ? address_space_segment(&space, &row->code) : NULL;
        for (struct segment *old; added && (old = address_space_overlap(&space, added));)
            address_space_unload(&space, old, parser->lines.number);
        if (added)
            address_space_load(&space, added, parser->lines.number);
    }
    const segment_list *last = address_space_list(&space);
    VECTOR_EACH (segment, last) {
        const struct row *row = (const struct row *)(*segment)->mapping;
        struct symbol symbol = {row->code.address, row->code.size, .kind = SYMBOL_GLOBAL};
        builder_add(&parser->builder, symbol, span_of(row->name));
    }
    struct symbol_table *table = map_end_table(parser, span_base_name(span_of(parser->file->path)));
    if (table)
        table->is_of_jit = true;
    address_space_free(&space);
    arena_free(&rows);
}

const struct map_format perf_map = {"perf map", recognise, parse};
