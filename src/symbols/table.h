/* The functions of one module, by link address. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "model/event.h"

/* A function, or a part of one that another symbol or a run of data splits off. */
struct function_range {
    uint64_t from, to;
    uint64_t start;   /* of the function */
    const char *name; /* as the file has it, which may be mangled */
};

struct symbol_table {
    const char *module;                   /* its base name */
    const char *path;                     /* of the file that the table is from */
    VECTOR(struct function_range) ranges; /* sorted, and disjoint */
    uint64_t code_start, code_end;
    uint64_t image_end;               /* of the code and the constants right after it */
    uint64_t text_start, image_start; /* of .text and of the first segment, or UNKNOWN */
    bool in_rom;                      /* its addresses are where the code runs */
    bool in_rofs;                     /* its addresses count from where the code is loaded */
    bool hides_statics;
    struct debug_info *debug_info;
};

const struct function_range *table_find(const struct symbol_table *table, uint64_t address);

enum symbol_kind {
    SYMBOL_CODE_MARK, /* $a, $t or $x */
    SYMBOL_DATA_MARK, /* $d */
    SYMBOL_GLOBAL,
    SYMBOL_WEAK, /* may be a function or a variable */
    SYMBOL_LOCAL,
    SYMBOL_SECTION_NAME, /* a function known only from the name of its section */
    SYMBOL_DATA,
};

struct symbol {
    uint64_t address, size;
    uint64_t section_end; /* or 0 if unknown */
    const char *name;
    enum symbol_kind kind;
    uint32_t order;
};

struct section {
    uint64_t from, to;
    bool is_code;
};

/* Gathers what a parser finds, and applies the rules of formats/symbol-files.md to it. */
struct table_builder {
    struct arena *names;
    VECTOR(struct symbol) symbols;
    VECTOR(struct section) sections;
    bool is_arm;
    uint64_t code_start, text_start; /* set them where the sections do not tell */
    bool has_code_start, has_text_start;
};

/* Mapping symbols are recognised here. A function with no name only marks out its module. */
void builder_add(struct table_builder *builder, struct symbol symbol, struct span name);
void builder_add_section(struct table_builder *builder, uint64_t address, uint64_t size,
                         bool is_code);

/* Fills in the table's ranges and bounds, and empties the builder. */
void builder_finish(struct table_builder *builder, struct symbol_table *table);
void builder_free(struct table_builder *builder);
