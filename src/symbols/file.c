#include "symbols/file.h"

#include <strings.h>

#include "base/limits.h"
#include "io/decode.h"
#include "symbols/elf.h"

/* nm comes last: other kinds have rows that look like its own. */
static const struct map_format *const formats[] = {&gnu_ld_map, &lld_map,         &armlink_map,
                                                   &iar_map,    &symbian_symbols, &nm_listing};

enum { WINDOW = 256 * KIB };

struct span symbol_file_module(struct span path) {
    static const char *const suffixes[] = {".gz",  ".xz",    ".zst", ".bz2", ".map",
                                           ".sym", ".debug", ".dbg", ".nm"};
    struct span name = span_base_name(path);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t size = strlen(suffixes[i]);
        if (name.size > size && !strncasecmp(name.data + name.size - size, suffixes[i], size))
            name.size -= size;
    }
    return name;
}

struct symbol_table *map_end_table(struct map_parser *parser, struct span module) {
    struct symbol_file *file = parser->file;
    if (!VECTOR_RESERVE(&file->tables, file->tables.count + 1))
        return NULL;
    struct symbol_table *table = &file->tables.items[file->tables.count++];
    *table = (struct symbol_table){.path = file->path, .image_start = UNKNOWN};
    table->module =
        arena_copy(&file->names, module.size ? module : symbol_file_module(span_of(file->path)));
    builder_finish(&parser->builder, table);
    return table;
}

static const struct map_format *format_in(struct span text) {
    size_t best = COUNT_OF(formats);
    struct buffer scratch = {0};
    for (struct span line; best >= COUNT_OF(formats) - 1 && lines_take(&text, &scratch, &line);)
        for (size_t i = 0; i < best; i++)
            if (formats[i]->recognise(span_trim(line)))
                best = i;
    buffer_free(&scratch);
    return best < COUNT_OF(formats) ? formats[best] : NULL;
}

/* A map may list discarded sections for megabytes before anything tells its kind. */
static const struct map_format *detect(struct lines *lines) {
    struct span first = input_peek(lines->input, WINDOW);
    span_split(first, "\n", &first, NULL); /* later rows of a linker's map look like a JIT's */
    /* A size such as "b" is one of nm's types too, and then only the file's name tells. */
    bool has_jits_name = span_starts(span_base_name(span_of(lines->input->name)), "perf-");
    if (perf_map.recognise(first) && (has_jits_name || !format_in(first)))
        return &perf_map;
    for (;;) {
        struct span text = input_peek(lines->input, WINDOW);
        const struct map_format *format = format_in(text);
        if (format || text.size < WINDOW || memchr(text.data, 0, text.size))
            return format;
        uint64_t target = input_offset(lines->input) + WINDOW / 2;
        for (struct span line; input_offset(lines->input) < target && lines_next(lines, &line);)
            continue;
    }
}

static bool has_functions(const struct symbol_file *file) {
    VECTOR_EACH (table, &file->tables) {
        if (table->ranges.count && !table->has_only_stubs)
            return true;
    }
    return false;
}

static bool check_read(const struct symbol_file *file, const struct input *input,
                       tracemill_error *error) {
    bool is_cut = false;
    const char *damage = input_damage(input, &is_cut);
    if (!input_check(input, error) || !memory_check(error))
        return false;
    if (damage)
        return fail(error, TRACEMILL_FOREIGN, "%s: %s", file->path, damage);
    if (!file->kind)
        return fail(error, TRACEMILL_FOREIGN,
                    "%s: not a symbol file; expected a map of GNU ld, lld, armlink or IAR, the "
                    "output of nm, a perf-PID.map, a Symbian .symbol file or an ELF file",
                    file->path);
    return has_functions(file) || fail(error, TRACEMILL_FOREIGN,
                                       "%s: this %s has no functions; is it stripped or cut short?",
                                       file->path, file->kind);
}

bool symbol_file_read(struct symbol_file *file, struct input *input, tracemill_error *error) {
    file->path = arena_copy(&file->names, span_of(input->name));
    struct map_parser parser = {file, {.input = input}, {.names = &file->names}};
    bool read = true;
    if (span_starts(input_peek(input, 4), "\177ELF")) {
        file->kind = "ELF file";
        read = input->file_size
                   ? elf_parse(&parser, error)
                   : fail(error, TRACEMILL_FOREIGN,
                          "%s: an ELF file must be a plain file; unpack it first", file->path);
    } else {
        const struct map_format *format = detect(&parser.lines);
        file->kind = format ? format->name : NULL;
        if (format)
            format->parse(&parser);
    }
    lines_free(&parser.lines);
    builder_free(&parser.builder);
    return read && check_read(file, input, error);
}

bool symbol_file_load(struct symbol_file *file, const char *path, tracemill_error *error) {
    struct input *input = input_decode(input_open(path, error), error);
    bool read = input && symbol_file_read(file, input, error);
    input_close(input);
    return read;
}

void symbol_file_free(struct symbol_file *file) {
    VECTOR_EACH (table, &file->tables)
        table_free(table);
    VECTOR_FREE(&file->tables);
    arena_free(&file->names);
}
