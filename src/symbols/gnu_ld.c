/* Maps of GNU ld, from the 1990s on, and of gold. */
#include <ctype.h>

#include "symbols/file.h"
#include "symbols/sections.h"

struct gnu_map {
    struct table_builder *builder;
    struct linked_section section;
    size_t margin;      /* any indentation of the whole map */
    struct buffer name; /* of a section whose numbers are on the next line */
    bool name_is_output;
    uint64_t code_bytes, undivided_bytes;
};

static bool take_numbers(struct span *line, uint64_t *address, uint64_t *size) {
    return span_to_address(span_take_word(line), address) &&
           span_to_address(span_take_word(line), size);
}

static bool is_section_row(struct span line) {
    uint64_t number = 0;
    return span_starts(span_take_word(&line), ".") && take_numbers(&line, &number, &number);
}

/* Headings are in the user's language. The last memory region and the commands are in none. */
static bool starts_layout(struct span line) {
    struct span rest = line;
    uint64_t number = 0;
    return span_is(line, "Linker script and memory map") || span_is(line, "Memory map") ||
           (span_take(&rest, "*default*") && take_numbers(&rest, &number, &number)) ||
           (span_take(&rest, "LOAD ") && (span_ends(rest, ".o") || span_ends(rest, ".obj")));
}

static bool recognise(struct span line) {
    return starts_layout(line) || is_section_row(line);
}

/* `etext=.`, `. += 4` and `PROVIDE (x = .)`, but not `operator+=(int)`. */
static bool is_statement(struct span text) {
    static const char *const keywords[] = {"PROVIDE (", "PROVIDE_HIDDEN (", "HIDDEN (",
                                           "ASSERT (",  "[!provide]",       NULL};
    bool is_remark = span_starts(text, "(") && !span_contains(text, "::"); /* "(size before...)" */
    if (is_remark || span_starts_any(text, keywords))
        return true;
    size_t length = 0;
    while (length < text.size &&
           (isalnum((uint8_t)text.data[length]) || strchr("_.$", text.data[length])))
        length++;
    struct span rest = span_trim(span_after(text, length));
    while (rest.size && strchr("+-*/&|<>", rest.data[0]))
        rest = span_after(rest, 1);
    return span_starts(rest, "=") && !span_is(span_first(text, length), "operator");
}

/* The user cannot rebuild these, so how they were compiled is nothing to warn of. */
static bool is_toolchains(struct span object) {
    static const char *const libraries[] = {
        "libc.a",    "libc_",       "libg.a",    "libg_",      "libm.a",  "libm-",
        "libmvec",   "libgcc",      "libstdc++", "libsupc++",  "libc++",  "libclang_rt",
        "libnosys",  "librdimon",   "libgloss",  "libpthread", "librt.a", "libdl.a",
        "libatomic", "libgfortran", "libunwind", NULL};
    span_split(object, "(", &object, NULL);
    struct span name = span_base_name(object);
    return span_contains(name, "crt") || span_starts_any(name, libraries);
}

static void start_section(struct gnu_map *map, struct span name, bool is_output, uint64_t address,
                          uint64_t size, struct span object) {
    if (is_output && span_is(name, ".text")) {
        map->builder->text_start = address;
        map->builder->has_text_start = true;
    }
    uint64_t load_address = address;
    if (is_output && span_split(object, "0x", NULL, &object)) /* after "load address" */
        span_take_hex(&object, &load_address);
    if (is_output && map->section.output_kind != SECTION_NOT_LOADED)
        builder_add_output(map->builder, address, size, load_address);
    if (is_output)
        return;
    section_start_input(&map->section, map->builder, name, address, size);
    if (!map->section.is_code || is_toolchains(object))
        return;
    map->code_bytes = saturating_add(map->code_bytes, size);
    if (span_is(name, ".text"))
        map->undivided_bytes = saturating_add(map->undivided_bytes, size);
}

static void take_section_row(struct gnu_map *map, struct span line, bool is_output) {
    struct span name = span_take_word(&line);
    struct span numbers = line;
    uint64_t address = 0;
    uint64_t size = 0;
    bool has_numbers = take_numbers(&numbers, &address, &size);
    if (span_starts(name, "*") || span_contains(name, "(") || (line.size && !has_numbers))
        return; /* a pattern, a fill, or a command such as LOAD */
    if (is_output)
        section_start_output(&map->section, map->builder, name);
    if (has_numbers)
        start_section(map, name, is_output, address, size, numbers);
    else
        buffer_set(&map->name, name);
    map->name_is_output = is_output;
}

static void take_line(struct gnu_map *map, struct span line) {
    size_t indent = span_take_blanks(&line);
    struct span wrapped_name = buffer_span(&map->name);
    map->name.size = 0;
    struct span rest = line;
    uint64_t address = 0;
    uint64_t size = 0;
    if (!span_starts(line, "0x")) {
        if (indent <= map->margin + 1)
            take_section_row(map, line, indent <= map->margin);
    } else if (take_numbers(&rest, &address, &size)) {
        if (wrapped_name.size && !span_starts(rest, "LONG "))
            start_section(map, wrapped_name, map->name_is_output, address, size, rest);
    } else if (span_take_address(&line, &address) && span_take_blanks(&line) &&
               !is_statement(line)) {
        section_add_symbol(&map->section, map->builder,
                           (struct symbol){.address = address, .kind = SYMBOL_GLOBAL}, line);
    }
}

static void parse(struct map_parser *parser) {
    struct gnu_map map = {.builder = &parser->builder};
    struct span line;
    while (lines_next(&parser->lines, &line)) {
        map.margin = span_take_blanks(&line);
        if (!map.margin && is_section_row(line)) { /* the discarded ones are indented */
            take_line(&map, line);
            break;
        }
        if (starts_layout(line))
            break;
    }
    while (lines_next(&parser->lines, &line) && !span_is(span_trim(line), "Cross Reference Table"))
        if (line.size)
            take_line(&map, line);
    buffer_free(&map.name);
    sections_drop_tables_of_functions(&parser->builder);
    parser->builder.is_arm = false; /* these maps give Thumb functions their even address */
    struct symbol_table *table = map_end_table(parser, span_of(""));
    if (table)
        table->hides_statics = map.undivided_bytes > map.code_bytes / 4;
}

const struct map_format gnu_ld_map = {"GNU ld map", recognise, parse};
