/* The .symbol files of Symbian ROM and ROFS images: a block of rows for each file in the image. */
#include "base/limits.h"
#include "symbols/file.h"
#include "symbols/sections.h"

enum {
    LOWEST_ROM_ADDRESS = 16 * MIB,
    ROFS_DATA_ADDRESS = 0x3f8000,
    FAR_FROM_CODE = MIB, /* rows from GNU maps name no section, so only distance shows RAM data */
};

struct block {
    struct buffer module;
    size_t rows;
    uint64_t low, high; /* of its code so far */
    bool is_file_row;   /* its first row may stand for the whole file */

    /* Neighbouring rows mostly share a section. */
    struct buffer section;
    bool section_is_data;
};

static bool recognise(struct span line) {
    return span_take(&line, "From") && span_take_blanks(&line) > 1 &&
           span_base_name(line).size < line.size;
}

/* Takes "euser.o(.text)" from the end of a name, and gives the section. */
static struct span take_section(struct span *name) {
    struct span before;
    struct span object;
    struct span section;
    if (!span_ends(*name, ")") || !span_split_last(*name, " ", &before, &object) ||
        !span_split(object, "(", &object, &section) || !span_contains(object, "."))
        return span_of("");
    *name = span_trim(before);
    span_take_suffix(name, " (EXPORTED)");
    return span_first(section, section.size - 1);
}

static bool is_data(struct block *block, struct span section, uint64_t address) {
    if (section.size && !span_equal(section, buffer_span(&block->section))) {
        buffer_set(&block->section, section);
        block->section_is_data = section_kind_of(section) == SECTION_DATA;
    }
    if (section.size)
        return block->section_is_data;
    if (!block->high)
        return address >= ROFS_DATA_ADDRESS && address < LOWEST_ROM_ADDRESS;
    return address > saturating_add(block->high, FAR_FROM_CODE) ||
           saturating_add(address, FAR_FROM_CODE) < block->low;
}

static void take_row(struct table_builder *builder, struct block *block, struct span line) {
    struct symbol symbol = {0};
    if (!span_take_hex(&line, &symbol.address) || !span_take_blanks(&line) ||
        !span_take_hex(&line, &symbol.size) || !span_take_blanks(&line))
        return;
    struct span section = take_section(&line);
    symbol.kind = is_data(block, section, symbol.address) ? SYMBOL_DATA : SYMBOL_GLOBAL;
    if (symbol.kind == SYMBOL_GLOBAL) {
        block->low = block->high ? MIN(block->low, symbol.address) : symbol.address;
        block->high = MAX(block->high, saturating_add(symbol.address, MAX(symbol.size, 1)));
    } else {
        builder_add_variable(
            builder, (struct variable){symbol.address, symbol.size, .is_global = true}, line);
    }
    if (!block->rows++)
        block->is_file_row = !section.size && !span_contains(line, "(") &&
                             (!symbol.size || span_contains(line, "."));
    builder_add(builder, symbol, line);
}

static void end_block(struct map_parser *parser, struct block *block) {
    struct table_builder *builder = &parser->builder;
    if (block->rows == 1 && block->is_file_row && builder->symbols.count) {
        builder->symbols.items[0].name = NULL;
        block->high = builder->symbols.items[0].size;
    }
    if (block->high) {
        builder->is_arm = true;
        builder->has_code_start = block->low < LOWEST_ROM_ADDRESS;
        builder->code_start = 0;
        struct symbol_table *table = map_end_table(parser, buffer_span(&block->module));
        if (table) {
            table->in_rom = block->low >= LOWEST_ROM_ADDRESS;
            table->in_rofs = !table->in_rom;
        }
    }
    builder->symbols.count = builder->variables.count = 0;
    block->rows = block->low = block->high = 0;
}

static void parse(struct map_parser *parser) {
    struct block block = {0};
    for (struct span line; lines_next(&parser->lines, &line);) {
        span_take_blanks(&line);
        if (span_take(&line, "From") && span_take_blanks(&line)) {
            end_block(parser, &block);
            buffer_set(&block.module, span_base_name(line));
        } else if (block.module.size) {
            take_row(&parser->builder, &block, line);
        }
    }
    end_block(parser, &block);
    buffer_free(&block.module);
    buffer_free(&block.section);
}

const struct map_format symbian_symbols = {".symbol file", recognise, parse};
