#include "symbols/resolver.h"

#include <strings.h>

#include "symbols/choice.h"

enum { LARGEST_EXECUTABLE = 64 * MIB };

enum verdict { NOT_JUDGED, MAY_NAME, MAY_NOT_NAME };

struct mapping_table {
    struct placed_table placed;
    bool tried;
};

static bool is_map(const struct candidate *candidate) {
    const char *extension = strrchr(candidate->path, '.');
    return extension && !strcasecmp(extension, ".map");
}

/* The file beside a map that it is named for. False if there is none. */
static bool find_executable(const struct candidate *first, const struct candidate *map,
                            struct buffer *path) {
    if (!is_map(map))
        return false;
    path->size = 0;
    if (map->direct)
        buffer_add(path, map->path, strlen(map->path) - strlen(".map"));
    for (; first && !path->size; first = first->next)
        if (!is_map(first) && !first->table && same_folder(first->path, map->path))
            buffer_add_text(path, first->path);
    return path->size;
}

bool library_has_executables(struct symbol_library *library) {
    struct buffer path = {0};
    bool found = false;
    for (size_t id = 1; id <= pool_count(&library->modules) && !found; id++) {
        const struct candidate *first = library_candidates_at(library, id);
        for (const struct candidate *map = first; map; map = map->next)
            found |= find_executable(first, map, &path);
    }
    buffer_free(&path);
    return found;
}

void resolver_open(struct resolver *resolver, struct symbol_library *library, bool collects_code) {
    *resolver = (struct resolver){.library = library, .collects_code = collects_code};
}

static struct code_site site_of(const struct detail *sample) {
    struct code_site site = {(uint32_t)sample->stack->frame->address, sample->sample.checksum, {0}};
    memcpy(site.code, sample->sample.code, CODE_BYTES);
    return site;
}

static void survey_change(struct resolver *resolver, const struct event *event) {
    const struct detail *detail = event->detail;
    processes_take(&resolver->processes, detail, event->time_ns);
    const struct mapping *mapping = is_load_or_unload(detail) ? detail->mapping : NULL;
    if (!mapping || !mapping->module || !(mapping->size || mapping->flags & MAPPING_IS_IMAGE))
        return;
    const struct candidate *named =
        library_candidates(resolver->library, pool_span(mapping->module->name));
    for (; named; named = named->next)
        pool_add(&resolver->named_tables, (const void *)&named->table, sizeof named->table, 0);
    pool_add_text(&resolver->loaded_builds, pool_span(mapping->module->build_id));
}

void resolver_survey(struct resolver *resolver, const struct batch *batch) {
    VECTOR_EACH (event, &batch->events) {
        const struct detail *detail = event->detail;
        bool *surveyed = CACHED(&resolver->surveyed, batch->tables, bool, detail);
        if (!surveyed || *surveyed)
            continue;
        *surveyed = !is_process_change(detail);
        if (!*surveyed) {
            survey_change(resolver, event);
        } else if (resolver->collects_code && detail->flags & DETAIL_HAS_CODE && detail->stack) {
            struct code_site site = site_of(detail);
            if (!library_rom_table(resolver->library, site.pc))
                matcher_add_site(&resolver->matcher, &site);
        }
    }
}

static void offer_executables(struct resolver *resolver, size_t module) {
    struct buffer path = {0};
    struct candidate *first = library_candidates_at(resolver->library, module);
    for (struct candidate *map = first; map; map = map->next) {
        tracemill_error error = {0}; /* a map need not have its executable beside it */
        struct input *input =
            map->placement.of == PLACE_AS_LINKED && find_executable(first, map, &path)
                ? input_open(buffer_text(&path), &error)
                : NULL;
        if (input && input->file_size <= LARGEST_EXECUTABLE)
            matcher_offer(&resolver->matcher, e32_code(input_peek(input, (size_t)input->file_size)),
                          map, module);
        input_close(input);
    }
    buffer_free(&path);
}

static bool is_tied(struct resolver *resolver, const struct candidate *candidate) {
    VECTOR_EACH (placement, &resolver->matcher.placements) {
        if (placement->accepted && placement->owner == candidate)
            return true;
    }
    struct span build_id = span_of(candidate->table->build_id);
    return pool_find(&resolver->named_tables, (const void *)&candidate->table,
                     sizeof candidate->table) ||
           (build_id.size && pool_find(&resolver->loaded_builds, build_id.data, build_id.size));
}

void resolver_settle(struct resolver *resolver) {
    struct symbol_library *library = resolver->library;
    for (size_t id = 1; pool_count(&resolver->matcher.sites) && id <= pool_count(&library->modules);
         id++)
        offer_executables(resolver, id);
    matcher_decide(&resolver->matcher);
    if (resolver->processes.is_over_limit)
        warn(library->warnings,
             "the trace has over %s processes or %s inherited mappings, so addresses in its later "
             "processes may stay unnamed",
             say_number(MAX_THREADS).text, say_number(MAX_INHERITED_SEGMENTS).text);
    VECTOR_EACH (each, &library->direct) {
        const struct candidate *candidate = *each;
        /* Each block of a ROFS file starts at 0, which is no link address. */
        bool has_no_place = candidate->table->in_rofs && candidate->placement.of == PLACE_AS_LINKED;
        if (!has_no_place && !is_tied(resolver, candidate))
            VECTOR_PUSH(&resolver->loose,
                        (struct loose_table){
                            .placed = fit_at(library, candidate->table, candidate->placement)});
    }
}

static struct location locate(struct placed_table placed, uint64_t address) {
    struct location location = {.table = placed.table};
    if (placed.table) {
        location.link_address = fit_link_address(placed, address);
        location.function = table_find(placed.table, location.link_address);
    }
    return location;
}

static bool may_name(struct resolver *resolver, struct loose_table *loose,
                     const struct module *module) {
    enum verdict *verdict = MEMO(&loose->verdicts, enum verdict, module);
    if (verdict && !*verdict)
        *verdict = table_may_name(resolver->library, loose->placed.table, module) ? MAY_NAME
                                                                                  : MAY_NOT_NAME;
    return verdict && *verdict == MAY_NAME;
}

static struct location find_loose(struct resolver *resolver, uint64_t address,
                                  const struct module *module) {
    struct location found = {0};
    VECTOR_EACH (loose, &resolver->loose) {
        struct location location = locate(loose->placed, address);
        if (!location.function || !may_name(resolver, loose, module))
            continue;
        if (found.function && found.link_address - found.function->start !=
                                  location.link_address - location.function->start) {
            warn(resolver->library->warnings,
                 "%s and %s have different functions at the same addresses, which stay unnamed; "
                 "say where the code of each was",
                 found.table->path, location.table->path);
            return (struct location){0};
        }
        if (!found.function || (location.table->debug_info && !found.table->debug_info))
            found = location;
    }
    return found;
}

/* With no address, the table is as it was linked. */
static struct placed_table table_of(struct resolver *resolver, const struct mapping *mapping) {
    struct mapping_table *known = MEMO(&resolver->tables_by_mapping, struct mapping_table, mapping);
    if (!known || known->tried || !mapping->module)
        return known ? known->placed : (struct placed_table){0};
    struct symbol_table *table = choose_table(resolver->library, mapping);
    if (table)
        known->placed = mapping->flags & MAPPING_HAS_ADDRESS
                            ? fit_mapping(resolver->library, table, mapping)
                            : fit_at(resolver->library, table, AS_LINKED);
    known->tried = true;
    return known->placed;
}

/* A dump may name a frame's module and not say where it was loaded: it may be where it was linked.
 */
static struct location find_unmoved(struct resolver *resolver, uint64_t address,
                                    const struct mapping *unplaced) {
    struct location location = locate(table_of(resolver, unplaced), address);
    VECTOR_EACH (direct, &resolver->library->direct) {
        if ((*direct)->table == location.table && (*direct)->placement.of != PLACE_AS_LINKED)
            return (struct location){0};
    }
    return location.function && !location.table->in_rofs ? location : (struct location){0};
}

static struct location find_offset(struct resolver *resolver, uint64_t offset,
                                   const struct mapping *mapping) {
    struct placed_table placed = {.table = mapping ? table_of(resolver, mapping).table : NULL};
    return locate(placed, placed.table ? fit_offset(placed.table, mapping, offset) : 0);
}

static struct location find_address(struct resolver *resolver, uint64_t address,
                                    const struct mapping *mapping) {
    bool is_placed = mapping && mapping->flags & MAPPING_HAS_ADDRESS;
    struct placed_table placed = {.table = library_rom_table(resolver->library, address)};
    if (!placed.table && is_placed)
        placed = table_of(resolver, mapping);
    if (placed.table)
        return locate(placed, address);
    struct location location = find_loose(resolver, address, mapping ? mapping->module : NULL);
    return !location.table && mapping && !is_placed ? find_unmoved(resolver, address, mapping)
                                                    : location;
}

struct location resolver_find(struct resolver *resolver, struct query query,
                              struct interval *valid) {
    const struct mapping *mapping =
        tables_import_mapping(&resolver->processes.mappings, query.mapping);
    if (!query.is_offset && !(mapping && mapping->flags & MAPPING_HAS_ADDRESS)) {
        const char *name = mapping && mapping->module ? mapping->module->name : NULL;
        const struct mapping *loaded = processes_find(&resolver->processes, query.pid,
                                                      query.address, query.time_ns, name, valid);
        mapping = loaded ? loaded : mapping;
    }
    struct location location = query.is_offset ? find_offset(resolver, query.address, mapping)
                                               : find_address(resolver, query.address, mapping);
    location.mapping = mapping;
    return location;
}

struct location resolver_find_code(struct resolver *resolver, const struct detail *sample) {
    struct code_site site = site_of(sample);
    const struct code_placement *match = matcher_find(&resolver->matcher, &site);
    struct symbol_table *table =
        match ? library_table(resolver->library, (struct candidate *)match->owner) : NULL;
    if (!table)
        return (struct location){0};
    return locate(fit_at(resolver->library, table, (struct placement){PLACE_CODE, match->base}),
                  site.pc);
}

void resolver_free(struct resolver *resolver) {
    processes_free(&resolver->processes);
    pool_free(&resolver->named_tables);
    pool_free(&resolver->loaded_builds);
    memo_free(&resolver->tables_by_mapping);
    cache_free(&resolver->surveyed);
    VECTOR_EACH (loose, &resolver->loose)
        memo_free(&loose->verdicts);
    VECTOR_FREE(&resolver->loose);
    matcher_free(&resolver->matcher);
    *resolver = (struct resolver){0};
}
