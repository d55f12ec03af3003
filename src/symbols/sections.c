#include "symbols/sections.h"

#include <ctype.h>

#include "base/pool.h"

static bool ends_any(struct span word, const char *const *suffixes) {
    while (*suffixes && !span_ends(word, *suffixes))
        suffixes++;
    return *suffixes;
}

/* Takes the next run of letters, in lower case. */
static struct span take_letters(struct span *name, char word[static 32]) {
    size_t length = 0;
    while (name->size && !isalpha((uint8_t)name->data[0]))
        *name = span_after(*name, 1);
    for (; name->size && isalpha((uint8_t)name->data[0]); *name = span_after(*name, 1))
        if (length < 32)
            word[length++] = (char)tolower((uint8_t)name->data[0]);
    return (struct span){word, length};
}

/* The first telling word decides: ".text.data_init" is code, and ".rodata.text" is not. */
enum section_kind section_kind_of(struct span name) {
    static const char *const not_loaded[] = {".debug",
                                             ".zdebug",
                                             ".stab",
                                             ".comment",
                                             ".line",
                                             "/DISCARD/",
                                             ".symtab",
                                             ".strtab",
                                             ".shstrtab",
                                             ".ARM.attributes",
                                             ".riscv.attributes",
                                             ".gnu.attributes",
                                             ".gnu.build.attributes",
                                             ".xtensa.info",
                                             ".xt.",
                                             ".mdebug",
                                             ".pdr",
                                             NULL};
    static const char *const code_endings[] = {"text",      "code", "func", "funcs",
                                               "functions", "fn",   NULL};
    static const char *const data_endings[] = {"data",  "bss",    "table", "tab",         "heap",
                                               "stack", "noinit", "const", "conststring", NULL};
    static const char *const data_words[] = {
        "array",   "common",   "scommon", "ctors",   "dtors",      "exidx",   "got",  "rel",
        "rela",    "eh",       "note",    "literal", "lit",        "dynamic", "jcr",  "progmem",
        "context", "initcall", "setup",   "reginfo", "attributes", "gnu",     "list", NULL};
    /* These hold code unless a later word says otherwise, as in ".init.data". */
    static const char *const code_hints[] = {
        "init",   "fini",        "iram",     "itcm",    "plt",     "iplt",     "glue",     "stub",
        "veneer", "trampolines", "critical", "startup", "fastrun", "flashmem", "handlers", NULL};
    /* And these data, unless one does, as in ".vectors.text". */
    static const char *const data_hints[] = {"vector", "vectors", "intvec", NULL};
    if (span_starts_any(name, not_loaded))
        return SECTION_NOT_LOADED;
    if (span_starts(name, ".gnu.linkonce.t.") || span_starts(name, ".time_critical.") ||
        span_starts(name, ".after_vectors") || span_starts(name, "i.") || span_starts(name, "t."))
        return SECTION_CODE;
    enum section_kind kind = SECTION_UNKNOWN;
    char letters[32];
    for (struct span word; (word = take_letters(&name, letters)).size;) {
        if (span_is_any(word, data_words) || ends_any(word, data_endings))
            return SECTION_DATA;
        if (ends_any(word, code_endings))
            return SECTION_CODE;
        if (span_is_any(word, code_hints))
            kind = SECTION_CODE;
        if (span_is_any(word, data_hints))
            kind = SECTION_DATA;
    }
    return kind;
}

bool section_is_marked_by(struct span symbol) {
    static const char *const starts[] = {"__start_", "__stop_", "__load_", NULL};
    static const char *const endings[] = {"_start", "_end", "_begin", "_base", "_load",
                                          "_lma",   "_vma", "Start",  "End",   NULL};
    static const char *const names[] = {"end",   "_end",       "__end", "__end__",
                                        "edata", "data_start", NULL};
    if (span_starts_any(symbol, starts) || span_is_any(symbol, names) ||
        span_contains(symbol, "$$"))
        return true;
    bool is_reserved = span_starts(symbol, "_");
    while (span_take(&symbol, "_") || span_take_suffix(&symbol, "_"))
        continue;
    /* "_sdata" and "_eramfunc" are a section's name behind one letter. */
    struct span section = span_after(symbol, span_starts(symbol, "s") || span_starts(symbol, "e"));
    bool names_section =
        section_kind_of(section) != SECTION_UNKNOWN || span_contains(section, "ram");
    return ends_any(symbol, endings) ? is_reserved || names_section
                                     : is_reserved && names_section && !span_starts(symbol, "Z") &&
                                           (section.size < symbol.size ||
                                            span_ends(symbol, "text") || span_ends(symbol, "data"));
}

/* NAME, from a section ".text.NAME" that -ffunction-sections made. */
static struct span function_in(struct span name) {
    static const char *const groups[] = {"startup", "unlikely", "hot", "exit", NULL};
    if (!span_take(&name, ".text.") && !span_take(&name, ".gnu.linkonce.t."))
        return span_of("");
    struct span first = name;
    struct span rest = span_of("");
    span_split(name, ".", &first, &rest);
    return span_is_any(first, groups) ? rest : name;
}

/* NAME, from a section such as ".bss.NAME" that -fdata-sections made. */
static struct span variable_in(struct span name) {
    static const char *const prefixes[] = {".data.rel.ro.local",
                                           ".data.rel.ro",
                                           ".data.rel.local",
                                           ".data.rel",
                                           ".data",
                                           ".bss",
                                           ".rodata",
                                           ".sdata",
                                           ".sbss",
                                           ".srodata"};
    static const char *const pools[] = {"cst4", "cst8", "cst16", "cst32", "cst64", NULL};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        struct span rest = name;
        if (!span_take(&rest, prefixes[i]) || (rest.size && rest.data[0] != '.'))
            continue;
        bool has_strings = span_contains(rest, ".str1.") || span_contains(rest, ".str2.") ||
                           span_contains(rest, ".str4.");
        rest = span_after(rest, 1);
        return has_strings || span_is_any(rest, pools) ? span_of("") : rest;
    }
    return span_of("");
}

static void start_data(struct linked_section *section, struct table_builder *builder,
                       struct span name) {
    size_t count = builder->variables.count;
    section->is_common = span_is(name, "COMMON") || span_is(name, ".scommon");
    if (section->holds_variables && section->to > section->from)
        builder_add_variable(builder,
                             (struct variable){section->from, .size = section->to - section->from},
                             variable_in(name));
    section->namesake = builder->variables.count > count ? builder->variables.count : 0;
}

void section_start_output(struct linked_section *section, struct table_builder *builder,
                          struct span name) {
    *section = (struct linked_section){.output_kind = section_kind_of(name)};
    builder->is_arm |= span_starts(name, ".ARM.");
}

void section_start_input(struct linked_section *section, struct table_builder *builder,
                         struct span name, uint64_t address, uint64_t size) {
    enum section_kind kind = section_kind_of(name);
    if (kind == SECTION_UNKNOWN || section->output_kind == SECTION_NOT_LOADED)
        kind = section->output_kind;
    section->is_code = kind == SECTION_CODE;
    section->holds_variables = !section->is_code && kind != SECTION_NOT_LOADED &&
                               !span_starts(name, ".tdata") && !span_starts(name, ".tbss");
    section->from = address;
    section->to = saturating_add(address, size);
    if (kind != SECTION_NOT_LOADED)
        builder_add_section(builder, address, size, section->is_code);
    start_data(section, builder, name);
    struct span function = function_in(name);
    if (function.size && section->is_code)
        section_add_symbol(section, builder,
                           (struct symbol){.address = address,
                                           .kind = span_starts(name, ".text.unlikely.")
                                                       ? SYMBOL_FRAGMENT
                                                       : SYMBOL_SECTION_NAME},
                           function);
}

void sections_drop_tables_of_functions(struct table_builder *builder) {
    struct pool functions = {0};
    for (size_t i = 0; builder->variables.count && i < builder->symbols.count; i++)
        if (builder->symbols.items[i].kind == SYMBOL_SECTION_NAME)
            pool_add_text(&functions, span_of(builder->symbols.items[i].name));
    VECTOR_EACH (variable, &builder->variables) {
        if (variable->name && !variable->is_global &&
            pool_find(&functions, variable->name, strlen(variable->name)))
            variable->name = NULL;
    }
    pool_free(&functions);
}

/*
 * A GNU map gives no sizes, and hides static variables. So a size is known only in a section that
 * is named for the variable, and among common symbols, which are all global.
 */
static void add_variable(const struct linked_section *section, struct table_builder *builder,
                         struct symbol symbol, struct span name) {
    struct variable variable = {symbol.address, symbol.size, .is_global = true};
    if (section->namesake && !span_starts(name, "$")) {
        struct variable *namesake = &builder->variables.items[section->namesake - 1];
        struct span expected = span_of(namesake->name);
        if (!symbol.size && symbol.address == section->from &&
            (span_equal(expected, name) || span_starts(expected, "_Z")))
            variable.size = namesake->size;
        namesake->name = NULL;
    }
    variable.runs_to_next = section->is_common && !variable.size;
    if (variable.runs_to_next)
        variable.size = section->to - symbol.address;
    builder_add_variable(builder, variable, name);
}

void section_add_symbol(const struct linked_section *section, struct table_builder *builder,
                        struct symbol symbol, struct span name) {
    symbol.section_end = section->to;
    if (symbol.address < section->from || symbol.address >= section->to)
        return;
    if (section->is_code)
        builder_add(builder, symbol, name);
    else if (section->holds_variables)
        add_variable(section, builder, symbol, name);
}
