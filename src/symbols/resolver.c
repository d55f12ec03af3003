#include "symbols/resolver.h"

#include "symbols/choice.h"
#include "symbols/elf.h"

enum { LARGEST_EXECUTABLE = 64 * MIB };

struct mapping_table {
    struct placed_table placed;
    bool tried;
};

void resolver_open(struct resolver *resolver, struct symbol_library *library, bool collects_code) {
    *resolver = (struct resolver){.library = library, .collects_code = collects_code};
}

static struct code_site site_of(const struct detail *sample) {
    struct code_site site = {(uint32_t)sample->stack->frame->address, sample->sample.checksum, {0}};
    memcpy(site.code, sample->sample.code, CODE_BYTES);
    return site;
}

static void tie(struct resolver *resolver, const struct candidate *candidate) {
    pool_add(&resolver->tied_tables, (const void *)&candidate->table, sizeof candidate->table, 0);
}

static void survey_change(struct resolver *resolver, const struct event *event) {
    const struct detail *detail = event->detail;
    processes_take(&resolver->processes, detail, event->time_ns);
    const struct mapping *mapping = is_load_or_unload(detail) ? detail->mapping : NULL;
    if (!mapping || !mapping->module || !(mapping->size || mapping->flags & MAPPING_IS_IMAGE))
        return;
    size_t known = pool_count(&resolver->loaded_names);
    struct span name = pool_span(mapping->module->name);
    bool is_new = pool_id(pool_add_text(&resolver->loaded_names, name)) > known;
    for (const struct candidate *named = is_new ? library_candidates(resolver->library, name)
                                                : NULL;
         named; named = named->next)
        tie(resolver, named);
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

static void match_code(struct resolver *resolver) {
    struct code_matcher *matcher = &resolver->matcher;
    const executable_list *executables = library_executables(resolver->library);
    VECTOR_EACH (executable, executables) {
        tracemill_error error = {0}; /* a map need not have its executable beside it */
        struct input *input = input_open(executable->path, &error);
        if (input && input->file_size <= LARGEST_EXECUTABLE)
            matcher_offer(matcher, e32_code(input_peek(input, (size_t)input->file_size)),
                          executable->map, executable->module);
        input_close(input);
    }
    matcher_decide(matcher);
    VECTOR_EACH (placement, &matcher->placements) {
        if (placement->accepted)
            tie(resolver, placement->owner);
    }
}

static bool is_tied(const struct resolver *resolver, const struct symbol_table *table) {
    struct span build_id = span_of(table->build_id);
    return pool_find(&resolver->tied_tables, (const void *)&table, sizeof table) ||
           (build_id.size && pool_find(&resolver->loaded_builds, build_id.data, build_id.size));
}

void resolver_settle(struct resolver *resolver) {
    struct symbol_library *library = resolver->library;
    if (pool_count(&resolver->matcher.sites))
        match_code(resolver);
    if (resolver->processes.is_over_limit)
        warn(library->warnings,
             "the trace has over %s processes or %s inherited mappings, so addresses in its later "
             "processes may stay unnamed",
             say_number(MAX_THREADS).text, say_number(MAX_INHERITED_SEGMENTS).text);
    VECTOR_EACH (each, &library->direct) {
        const struct candidate *candidate = *each;
        /* Each block of a ROFS file starts at 0, which is no link address. */
        bool has_no_place = candidate->table->in_rofs && candidate->placement.of == PLACE_AS_LINKED;
        if (!has_no_place && !is_tied(resolver, candidate->table))
            loose_add(&resolver->loose, fit_at(library, candidate->table, candidate->placement));
    }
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
    struct location location = fit_locate(table_of(resolver, unplaced), address);
    bool is_unmoved = location.function && !location.table->in_rofs && !location.table->was_moved;
    return is_unmoved ? location : (struct location){0};
}

static struct location find_offset(struct resolver *resolver, uint64_t offset,
                                   const struct mapping *mapping) {
    struct placed_table placed = {.table = mapping ? table_of(resolver, mapping).table : NULL};
    return fit_locate(placed, placed.table ? fit_offset(placed.table, mapping, offset) : 0);
}

static struct location find_address(struct resolver *resolver, uint64_t address,
                                    const struct mapping *mapping) {
    bool is_placed = mapping && mapping->flags & MAPPING_HAS_ADDRESS;
    struct placed_table placed = {.table = library_rom_table(resolver->library, address)};
    if (!placed.table && is_placed)
        placed = table_of(resolver, mapping);
    if (placed.table)
        return fit_locate(placed, address);
    struct location location =
        loose_find(&resolver->loose, resolver->library, address, mapping ? mapping->module : NULL);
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
    if (location.function)
        debug_info_find_sharers(location.table, location.function);
    return location;
}

struct variable_location resolver_find_variable(struct resolver *resolver, uint64_t address) {
    struct symbol_table *rom = library_rom_table(resolver->library, address);
    return rom ? fit_locate_variable((struct placed_table){.table = rom}, address)
               : loose_find_variable(&resolver->loose, address);
}

struct location resolver_find_code(struct resolver *resolver, const struct detail *sample) {
    struct code_site site = site_of(sample);
    const struct code_placement *match = matcher_find(&resolver->matcher, &site);
    struct symbol_table *table =
        match ? library_table(resolver->library, (struct candidate *)match->owner) : NULL;
    if (!table)
        return (struct location){0};
    return fit_locate(fit_at(resolver->library, table, (struct placement){PLACE_CODE, match->base}),
                      site.pc);
}

void resolver_free(struct resolver *resolver) {
    processes_free(&resolver->processes);
    pool_free(&resolver->tied_tables);
    pool_free(&resolver->loaded_names);
    pool_free(&resolver->loaded_builds);
    memo_free(&resolver->tables_by_mapping);
    cache_free(&resolver->surveyed);
    loose_free(&resolver->loose);
    matcher_free(&resolver->matcher);
    *resolver = (struct resolver){0};
}
