#include "readers/uftrace/modules.h"

#include <limits.h>
#include <stdio.h>

struct traced_module *module_list_add(struct module_list *list, struct span path,
                                      struct span build_id) {
    const char *key[] = {pool_add_text(&list->texts, path), pool_add_text(&list->texts, build_id)};
    struct traced_module *module =
        key[0] && key[1] ? POOL_ENTRY(&list->modules, struct traced_module, key) : NULL;
    if (module && build_id.size)
        module->stated_build_id = pool_span(module->build_id);
    return module;
}

struct traced_symbol *traced_module_symbol_at(const struct traced_module *module,
                                              uint64_t address) {
    size_t count = VECTOR_COUNT_UP_TO(&module->symbols, address);
    struct traced_symbol *symbol = count ? &module->symbols.items[count - 1] : NULL;
    return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

/* The comments at the top of a file say which module it is of. */
static bool is_about(struct folder_file *file, const struct traced_module *module) {
    struct span text = input_peek(file->input, 2 * (size_t)PATH_MAX);
    bool has_other_path = false;
    for (struct span line; take_item(&text, "\n", &line) && text.size && span_take(&line, "# ");) {
        if (span_take(&line, "path name: "))
            has_other_path = !span_is(line, module->path);
        else if (span_take(&line, "build-id: ") && line.size && *module->build_id)
            return span_is(line, module->build_id);
    }
    return !has_other_path;
}

/* The second module of a name has part of its build ID in its files' names, or a sum of its path.
 */
static bool open_file_of(struct folder_file *file, const struct traced_module *module,
                         struct reader *reader, const char *extension) {
    struct span name = path_file_name(pool_span(module->path));
    if (!folder_file_open(file, reader, "%.*s.%s", SPAN_FORMAT(name), extension))
        return false;
    if (!file->input || is_about(file, module))
        return true;
    uint16_t sum = 0;
    for (const char *at = module->path; *at; at++)
        sum = (uint16_t)(sum + *at);
    char tag[5];
    if (*module->build_id)
        snprintf(tag, sizeof tag, "%.4s", path_file_name(pool_span(module->build_id)).data);
    else
        snprintf(tag, sizeof tag, "%04x", sum);
    return folder_file_open(file, reader, "%.*s-%s.%s", SPAN_FORMAT(name), tag, extension);
}

/* "ADDRESS TYPE NAME", or "ADDRESS SIZE TYPE NAME". A symbol with no name only ends another. */
static bool parse_symbol(struct span line, struct traced_symbol *symbol) {
    static const char *const ends[] = {"__sym_end", "__dynsym_end", "__func_end", NULL};
    *symbol = (struct traced_symbol){0};
    if (!span_to_hex(span_take_word(&line), &symbol->address))
        return false;
    struct span type = span_take_word(&line);
    if (type.size > 1 && span_to_hex(type, &symbol->size))
        type = span_take_word(&line);
    symbol->is_plt = span_is(type, "P");
    symbol->name = span_is(type, "?") || span_is_any(line, ends) ? span_of("") : line;
    return type.size == 1;
}

static int compare_symbols(const void *left, const void *right) {
    const struct traced_symbol *a = left;
    const struct traced_symbol *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    return a->name.size && b->name.size ? COMPARE(a->line, b->line)
                                        : COMPARE(!a->name.size, !b->name.size);
}

/* Keeps the first symbol at each address. One of no stated size reaches to the next address. */
static void settle_symbols(struct traced_module *module) {
    VECTOR_SORT(&module->symbols, compare_symbols);
    struct traced_symbol *symbols = module->symbols.items;
    size_t kept = 0;
    for (size_t at = 0, next = 0; at < module->symbols.count; at = next) {
        while (next < module->symbols.count && symbols[next].address == symbols[at].address)
            next++;
        if (!symbols[at].size && next < module->symbols.count)
            symbols[at].size = symbols[next].address - symbols[at].address;
        if (symbols[at].name.size)
            symbols[kept++] = symbols[at];
    }
    module->symbols.count = kept;
}

static void read_symbols(struct traced_module *module, struct arena *arena,
                         struct folder_file *file) {
    uint64_t stated = 0;
    bool is_damaged = false;
    struct traced_symbol symbol;
    for (struct span line; file_next_line(file, &line);) {
        if (span_take(&line, "# symbols: ")) {
            span_to_decimal(line, &stated);
        } else if (!module->stated_build_id.size && span_take(&line, "# build-id: ")) {
            module->stated_build_id = arena_keep(arena, line);
        } else if (parse_symbol(line, &symbol)) {
            symbol.name = arena_keep(arena, symbol.name);
            symbol.line = (uint32_t)file->line;
            VECTOR_PUSH(&module->symbols, symbol);
        } else if (!span_starts(line, "#")) {
            if (!is_damaged)
                reader_report(file->reader, file_at_line(file, FINDING_CORRUPT),
                              "expected \"ADDRESS TYPE NAME\"");
            is_damaged = true;
            struct traced_symbol *last = VECTOR_LAST(&module->symbols);
            if (last && !last->size) /* or it would take the addresses of the one that is lost */
                last->size = 1;
        }
    }
    if (module->symbols.count < stated && !is_damaged && !file->is_cut)
        reader_report(file->reader, file_at_line(file, FINDING_TRUNCATED),
                      "the file ends before its %s", say_count(stated, "symbol").text);
    settle_symbols(module);
}

/* "F: ADDRESS NAME" starts a function, "A: @SPECS" and "R: @SPECS" are of that, "E: " an enum. */
static void read_debug_info(struct traced_module *module, struct arena *arena,
                            struct folder_file *file) {
    struct traced_symbol *function = NULL;
    for (struct span line; file_next_line(file, &line);) {
        uint64_t address = 0;
        if (span_take(&line, "E: ")) {
            enums_define(&module->enums, line);
        } else if (span_take(&line, "F: ")) {
            bool is_parsed = span_to_hex(span_take_word(&line), &address);
            function = is_parsed ? traced_module_symbol_at(module, address) : NULL;
            if (function)
                function->short_name = arena_keep(arena, line);
        } else if (function && span_take(&line, "A: @")) {
            function->debug_specs[SIDE_ARGUMENTS] = arena_keep(arena, line);
        } else if (function && span_take(&line, "R: @")) {
            function->debug_specs[SIDE_RESULT] = arena_keep(arena, line);
        }
    }
}

bool traced_module_load(struct traced_module *module, struct module_list *list,
                        struct reader *reader) {
    if (module->is_loaded)
        return true;
    module->is_loaded = true;
    struct folder_file file = {0};
    bool is_read = open_file_of(&file, module, reader, "sym");
    module->lacks_symbols = !file.input;
    read_symbols(module, &list->arena, &file);
    is_read = is_read && folder_file_close(&file) && open_file_of(&file, module, reader, "dbg");
    if (is_read)
        read_debug_info(module, &list->arena, &file);
    return folder_file_close(&file) && is_read;
}

void module_list_free(struct module_list *list) {
    for (size_t id = 1; id <= pool_count(&list->modules); id++) {
        struct traced_module *module = pool_at(&list->modules, id);
        VECTOR_FREE(&module->symbols);
        enums_free(&module->enums);
    }
    pool_free(&list->texts);
    pool_free(&list->modules);
    arena_free(&list->arena);
}
