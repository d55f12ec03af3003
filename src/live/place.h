/* A place in a program's code as the user names it, and its addresses in the loaded modules. */
#pragma once

#include "base/pool.h"
#include "symbols/table.h"

enum place_kind {
    PLACE_FUNCTION,    /* "scale" or "scale+0x10"; also "libz.so+0x3a40", for unnamed code */
    PLACE_SOURCE_LINE, /* "solver.c:12" */
    PLACE_ADDRESS,     /* "0x401000", as the program runs or as it was linked */
    PLACE_INSTRUCTION, /* an address as it runs, which needs no modules to be looked at */
};

struct place {
    enum place_kind kind;
    const char *text;
    size_t name_size; /* of the function or the file, with which the text starts */
    uint64_t number;  /* the offset, the line or the address */
};

/* The text must outlive the place. */
struct place place_of_text(const char *text);
struct place place_of_function(const char *name);

static inline bool places_are_equal(const struct place *a, const struct place *b) {
    return a->kind == b->kind && a->text == b->text && a->number == b->number;
}

/* Whether a text looks like the name of a source file, so that a number after it is a line. */
bool is_source_file(struct span name);

struct loaded_module {
    const char *path;
    struct symbol_table *table; /* or NULL */
    uint64_t bias;              /* from a link address to where it is loaded */
    uint64_t file_start;        /* the address of its code, less the code's offset in the file */
    struct interval code;
};

/* The program comes first. */
typedef VECTOR(struct loaded_module) module_list;
typedef VECTOR(uint64_t) address_list;

static inline bool module_has(const struct loaded_module *module, uint64_t address) {
    return address >= module->code.from && address < module->code.to;
}

static inline bool module_is_loader(const struct loaded_module *module) {
    return span_starts(span_base_name(span_of(module->path)), "ld-");
}

/* Remembers what each table has of one place. A zeroed cache is empty. */
struct place_cache {
    struct pool by_table;
};

/* Adds the addresses that the place has in the modules. A PLACE_INSTRUCTION needs none. */
void place_find(const struct place *place, const module_list *modules, struct place_cache *cache,
                address_list *addresses);

/* The same for a function or a line in one module, even the loader. */
void place_find_in(const struct place *place, const struct loaded_module *module,
                   struct place_cache *cache, address_list *addresses);

void place_cache_free(struct place_cache *cache);

/* In place_lines.c: adds the link address at which each copy of a source line starts. */
void place_find_line(const struct place *place, const struct loaded_module *module,
                     address_list *addresses);
