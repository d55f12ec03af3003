/* The functions and variables of one module, by link address. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "model/event.h"
#include "symbols/sharers.h"
#include "symbols/variables.h"

/* A function, or a part of one that another symbol or a run of data splits off. */
struct function_range {
    uint64_t from, to;
    uint64_t start;   /* of the function */
    const char *name; /* as the file has it, which may be mangled */
    uint16_t homonym; /* see table_homonym() */
    bool is_fragment; /* of a function that starts elsewhere */
    bool is_shared;   /* by several functions, and named for them all */
    bool is_checked;  /* for those of them that only DWARF tells of */
};

/* A part of an ELF file that a loader maps. */
struct load_segment {
    uint64_t address, size, offset, alignment;
};

/* The source file of a static function, as an ELF symbol table tells it. */
struct function_source {
    uint64_t address;
    const char *file;
};

struct symbol_table {
    const char *module;                   /* its base name */
    const char *path;                     /* of the file that the table is from */
    VECTOR(struct function_range) ranges; /* sorted, and disjoint */
    VECTOR(uint32_t) stretches; /* for each equal stretch of code, how many ranges start before */
    uint64_t first_stretch;
    unsigned stretch_bits;
    struct pool sharers; /* by their start */
    struct arena shared_names;
    variable_list variables;
    uint64_t code_start, code_end;
    uint64_t image_end;               /* of the code and the constants right after it */
    uint64_t text_start, image_start; /* of .text and of the first segment, or UNKNOWN */
    bool in_rofs;                     /* its addresses count from where the code is loaded */
    bool in_rom;                      /* its addresses are where the code runs */
    bool is_of_jit;                   /* likewise, but only in the process that it is named for */
    bool was_moved;                   /* the user says where its code was */
    uint64_t whole_end;               /* of all that it has, variables too */
    struct interval stored;           /* the stretch that is burnt into flash and runs there */
    bool hides_statics;
    bool knows_homonyms;

    /* Only ELF files have these. */
    bool is_elf;
    const char *build_id;
    VECTOR(struct load_segment) code_segments;
    bool has_true_offsets; /* a debug file has lost them */
    bool may_hide_folded;  /* gold drops the symbol of a static function that it folds */
    bool has_only_stubs, is_position_independent;
    VECTOR(struct function_source) sources; /* sorted */
    struct debug_info *debug_info;          /* NULL with no DWARF */
};

/* Makes table_find() fast, once all the ranges are there. */
void table_index(struct symbol_table *table);

const struct function_range *table_find(const struct symbol_table *table, uint64_t address);

/* Has the processor start to fetch what table_find() will read. */
void table_prefetch(const struct symbol_table *table, uint64_t address);

/* From 1, which of the table's functions of its name this is; 0 if it is the only one. */
uint16_t table_homonym(struct symbol_table *table, const struct function_range *function);

/* Does at once the slow work that would wait for the first name. */
void table_prepare(struct symbol_table *table);

/* The file that a static function is from, or NULL. */
const char *table_source(const struct symbol_table *table, const struct function_range *function);

/* Takes them over, in place of any at their start. Returns their name; NULL if there is no memory.
 */
const char *table_add_sharers(struct symbol_table *table, struct sharers *sharers);

/* NULL unless the range is shared. */
const struct sharers *table_sharers(const struct symbol_table *table,
                                    const struct function_range *function);

void table_free(struct symbol_table *table);

enum symbol_kind {
    SYMBOL_CODE_MARK, /* $a, $t or $x */
    SYMBOL_DATA_MARK, /* $d */
    SYMBOL_GLOBAL,
    SYMBOL_WEAK, /* may be a function or a variable */
    SYMBOL_LOCAL,
    SYMBOL_SECTION_NAME, /* a function known only from the name of its section */
    SYMBOL_FRAGMENT,     /* likewise, the part of one that the compiler set aside as cold */
    SYMBOL_DATA,         /* only ends the function before it */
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

/* What may have put different functions at one address. */
enum folding {
    FOLDING_NONE,
    FOLDING_BY_COMPILER, /* which must keep the addresses of C's global functions apart */
    FOLDING_BY_LINKER,
    FOLDING_UNKNOWN, /* and there may be no sizes, to tell functions from labels */
};

/* Gathers what a parser finds, and applies the rules of formats/symbol-files.md to it. */
struct table_builder {
    struct arena *names;
    VECTOR(struct symbol) symbols;
    variable_list variables;
    VECTOR(struct section) sections;
    VECTOR(struct section) outputs; /* the linker's output sections, less those copied to RAM */
    enum folding folding;
    bool is_arm;
    uint64_t code_start, text_start; /* set them where the sections do not tell */
    bool has_code_start, has_text_start;
};

/* Mapping symbols are recognised here. A function with no name only marks out its module. */
void builder_add(struct table_builder *builder, struct symbol symbol, struct span name);

static inline void builder_add_variable(struct table_builder *builder, struct variable variable,
                                        struct span name) {
    variables_add(&builder->variables, builder->names, variable, name);
}

void builder_add_section(struct table_builder *builder, uint64_t address, uint64_t size,
                         bool is_code);

/* `load_address` is where it is stored, which for code in RAM is not where it runs. */
void builder_add_output(struct table_builder *builder, uint64_t address, uint64_t size,
                        uint64_t load_address);

/* Fills in the table's ranges and bounds, and empties the builder. */
void builder_finish(struct table_builder *builder, struct symbol_table *table);
/* Its last part, in bounds.c. */
void table_find_bounds(struct symbol_table *table, const struct table_builder *builder);

void builder_free(struct table_builder *builder);
