/* A symbol file of any kind, told by its content and read into tables. */
#pragma once

#include "io/lines.h"
#include "symbols/table.h"

/* Leads to other files of a build, such as the debug file of a stripped one. */
struct build_finder {
    /* The path numbered `index`, from 0, of those that may have the build ID; then NULL. */
    const char *(*path)(void *context, const char *build_id, size_t index);
    void *context;
};

/* A zeroed file is empty. Set its finder, if there is one, before it is read. */
struct symbol_file {
    struct build_finder finder;
    const char *path;
    const char *kind; /* NULL if it is no symbol file */
    VECTOR(struct symbol_table) tables;
    struct arena names;
};

/* Fails with TRACEMILL_FOREIGN for a file of no known kind, and for one with no functions. */
bool symbol_file_load(struct symbol_file *file, const char *path, tracemill_error *error);
bool symbol_file_read(struct symbol_file *file, struct input *input, tracemill_error *error);
void symbol_file_free(struct symbol_file *file);

/* The module that a file is named for: its base name, less ".map" or a like suffix. */
struct span symbol_file_module(struct span path);

/* A path up to its base name. */
static inline struct span folder_of(const char *path) {
    struct span whole = span_of(path);
    return span_first(whole, whole.size - span_base_name(whole).size);
}

/* What a parser of one kind of text works with. */
struct map_parser {
    struct symbol_file *file;
    struct lines lines;
    struct table_builder builder;
};

struct map_format {
    const char *name;
    bool (*recognise)(struct span line);
    /* Reads the lines to their end, and ends each table with map_end_table(). */
    void (*parse)(struct map_parser *parser);
};

extern const struct map_format gnu_ld_map, lld_map, armlink_map, iar_map, symbian_symbols,
    nm_listing, perf_map;

/* An empty `module` means the one that the file is named for. NULL if there is no memory. */
struct symbol_table *map_end_table(struct map_parser *parser, struct span module);
