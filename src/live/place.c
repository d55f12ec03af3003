#include "live/place.h"

#include "base/demangle.h"
#include "functions/pattern.h"
#include "symbols/stack_namer.h"

struct cached_place {
    const struct symbol_table *table;
    address_list link_addresses;
    bool is_known;
};

bool is_source_file(struct span name) {
    static const char *const extensions[] = {
        "c",   "h",   "cc",  "cpp", "cxx", "c++", "C",  "hh", "hpp",   "hxx", "inc", "inl", "tcc",
        "cu",  "cuh", "s",   "S",   "asm", "rs",  "go", "f",  "F",     "for", "f90", "F90", "f95",
        "f03", "f08", "zig", "d",   "adb", "ads", "m",  "mm", "swift", "pas", "y",   "l",   NULL};
    struct span extension;
    return span_split_last(name, ".", NULL, &extension) && span_is_any(extension, extensions);
}

struct place place_of_function(const char *name) {
    return (struct place){PLACE_FUNCTION, name, strlen(name), 0};
}

struct place place_of_text(const char *text) {
    struct span name;
    struct span rest;
    uint64_t number = 0;
    if (span_to_address(span_of(text), &number))
        return (struct place){PLACE_ADDRESS, text, 0, number};
    if (span_split_last(span_of(text), ":", &name, &rest) && span_to_decimal(rest, &number))
        return (struct place){PLACE_SOURCE_LINE, text, name.size, number};
    if (span_split_last(span_of(text), "+", &name, &rest) &&
        (span_to_address(rest, &number) || span_to_decimal(rest, &number)))
        return (struct place){PLACE_FUNCTION, text, name.size, number};
    return place_of_function(text);
}

/* A qualifier may name the source file, which only DWARF knows. */
static bool fits_qualifier(struct function_pattern *pattern, const struct loaded_module *module,
                           const struct function_range *function, struct tables *tables) {
    struct warnings ignored = {0};
    struct mapping mapping = {.module = tables_module(tables, span_of(module->path), span_of(""))};
    const struct stack *frames =
        name_at(tables, (struct frame){.mapping = tables_mapping(tables, mapping)},
                (struct location){NULL, module->table, function, function->start, NULL}, &ignored);
    while (frames && frames->caller)
        frames = frames->caller;
    warnings_free(&ignored);
    return frames && function_pattern_matches(pattern, tables, frames->frame);
}

static void find_functions(const char *wanted, const struct loaded_module *module,
                           address_list *addresses) {
    struct buffer name = {0};
    struct tables tables = {0};
    struct function_pattern pattern;
    struct function_pattern unqualified;
    function_pattern_open(&pattern, wanted);
    function_pattern_open(&unqualified, buffer_text(&pattern.qualified.name));
    VECTOR_EACH (function, &module->table->ranges) {
        if (function->is_fragment || function->from != function->start ||
            strstr(function->name, ".part")) /* which the function itself goes on to */
            continue;
        name.size = 0;
        demangle(&name, span_of(function->name));
        if (span_is(span_of(function->name), wanted) ||
            function_pattern_matches_name(&pattern, buffer_span(&name)) ||
            (function_pattern_matches_name(&unqualified, buffer_span(&name)) &&
             fits_qualifier(&pattern, module, function, &tables)))
            VECTOR_PUSH(addresses, function->start);
    }
    function_pattern_free(&unqualified);
    function_pattern_free(&pattern);
    tables_free(&tables);
    buffer_free(&name);
}

static void find_in_table(const struct place *place, const struct loaded_module *module,
                          address_list *addresses) {
    if (place->kind == PLACE_SOURCE_LINE) {
        place_find_line(place, module, addresses);
        return;
    }
    struct buffer name = {0};
    buffer_add(&name, place->text, place->name_size);
    find_functions(buffer_text(&name), module, addresses);
    buffer_free(&name);
    VECTOR_EACH (address, addresses)
        *address += place->number;
}

static void add_if_code(address_list *addresses, const struct loaded_module *module,
                        uint64_t address) {
    if (module_has(module, address))
        VECTOR_PUSH(addresses, address);
}

void place_find_in(const struct place *place, const struct loaded_module *module,
                   struct place_cache *cache, address_list *addresses) {
    struct span name = {place->text, place->name_size};
    if (place->kind == PLACE_FUNCTION && place->number &&
        span_equal(name, span_base_name(span_of(module->path)))) {
        add_if_code(addresses, module, module->file_start + place->number);
        return;
    }
    struct cached_place *cached =
        module->table ? POOL_ENTRY(&cache->by_table, struct cached_place, module->table) : NULL;
    if (!cached)
        return;
    if (!cached->is_known)
        find_in_table(place, module, &cached->link_addresses);
    cached->is_known = true;
    VECTOR_EACH (address, &cached->link_addresses)
        add_if_code(addresses, module, *address + module->bias);
}

void place_find(const struct place *place, const module_list *modules, struct place_cache *cache,
                address_list *addresses) {
    if (place->kind == PLACE_ADDRESS && modules->count)
        add_if_code(addresses, modules->items, place->number + modules->items->bias);
    if (place->kind == PLACE_ADDRESS || place->kind == PLACE_INSTRUCTION) {
        if (!addresses->count)
            VECTOR_PUSH(addresses, place->number);
        return;
    }
    /* The loader has copies of its own of malloc, strlen and the like. */
    VECTOR_EACH (module, modules) {
        if (!module_is_loader(module) && (place->kind != PLACE_SOURCE_LINE || !addresses->count))
            place_find_in(place, module, cache, addresses);
    }
}

void place_cache_free(struct place_cache *cache) {
    for (size_t id = 1; id <= pool_count(&cache->by_table); id++)
        VECTOR_FREE(&((struct cached_place *)pool_at(&cache->by_table, id))->link_addresses);
    pool_free(&cache->by_table);
}
