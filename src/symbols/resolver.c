#include "symbols/resolver.h"

#include <strings.h>

enum { LARGEST_EXECUTABLE = 64 * MIB };

struct segment_table {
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

void resolver_open(struct resolver *resolver, struct symbol_library *library) {
    *resolver = (struct resolver){.library = library};
    struct buffer path = {0};
    for (size_t id = 1; id <= pool_count(&library->modules) && !resolver->has_executables; id++) {
        const struct candidate *first = library_candidates_at(library, id);
        for (const struct candidate *map = first; map; map = map->next)
            resolver->has_executables |= find_executable(first, map, &path);
    }
    buffer_free(&path);
}

static struct code_site site_of(const struct detail *sample) {
    struct code_site site = {(uint32_t)sample->stack->frame->address, sample->checksum, {0}};
    memcpy(site.code, sample->code, CODE_BYTES);
    return site;
}

static void survey_load(struct resolver *resolver, const struct event *event) {
    const struct detail *detail = event->detail;
    struct segment *segment = detail->size
                                  ? address_space_segment(&resolver->space, pool_span(detail->text),
                                                          detail->address, detail->size)
                                  : NULL;
    if (segment && detail->type == TRACEMILL_LOAD)
        segment_load(segment, event->time_ns);
    else if (segment)
        segment_unload(segment, event->time_ns);
}

void resolver_survey(struct resolver *resolver, const struct batch *batch) {
    memo_follow(&resolver->surveyed, batch->tables->generation);
    VECTOR_EACH (event, &batch->events) {
        const struct detail *detail = event->detail;
        bool *surveyed = MEMO(&resolver->surveyed, bool, detail);
        if (!surveyed || *surveyed)
            continue;
        *surveyed = !is_load_or_unload(detail);
        if (!*surveyed) {
            survey_load(resolver, event);
        } else if (resolver->has_executables && detail->flags & DETAIL_HAS_CODE && detail->stack) {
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
        struct input *input = map->address == UNKNOWN && find_executable(first, map, &path)
                                  ? input_open(buffer_text(&path), &error)
                                  : NULL;
        if (input && input->file_size <= LARGEST_EXECUTABLE)
            matcher_offer(&resolver->matcher, e32_code(input_peek(input, (size_t)input->file_size)),
                          map, module);
        if (input)
            input_check(input, &error);
        if (error.status == TRACEMILL_NO_MEMORY)
            memory_note_failure();
        input_close(input);
    }
    buffer_free(&path);
}

static bool is_tied(struct resolver *resolver, const struct candidate *candidate) {
    VECTOR_EACH (placement, &resolver->matcher.placements) {
        if (placement->accepted && placement->owner == candidate)
            return true;
    }
    const struct candidate *first =
        library_candidates(resolver->library, span_of(candidate->table->module));
    VECTOR_EACH (segment, &resolver->space.by_address) {
        if (library_candidates(resolver->library, (*segment)->module) == first)
            return true;
    }
    return false;
}

void resolver_settle(struct resolver *resolver) {
    struct symbol_library *library = resolver->library;
    for (size_t id = 1; pool_count(&resolver->matcher.sites) && id <= pool_count(&library->modules);
         id++)
        offer_executables(resolver, id);
    matcher_decide(&resolver->matcher);
    VECTOR_EACH (each, &library->direct) {
        const struct candidate *candidate = *each;
        const struct symbol_table *table = candidate->table;
        /* Each block of a ROFS file starts at 0, which is no link address. */
        if (!(table->in_rofs && candidate->address == UNKNOWN) && !is_tied(resolver, candidate))
            VECTOR_PUSH(&resolver->loose, fit_at(library, table, candidate->address));
    }
}

static struct location locate(struct placed_table placed, uint64_t address) {
    struct location location = {.table = placed.table, .link_address = address - placed.bias};
    if (placed.table) {
        location.module = span_of(placed.table->module);
        location.function = table_find(placed.table, location.link_address);
    }
    return location;
}

static struct location find_loose(struct resolver *resolver, uint64_t address) {
    struct location found = {0};
    VECTOR_EACH (placed, &resolver->loose) {
        struct location location = locate(*placed, address);
        if (!location.function)
            continue;
        if (found.function && found.link_address - found.function->start !=
                                  location.link_address - location.function->start) {
            library_warn(resolver->library,
                         "%s and %s have different functions at the same addresses, which stay "
                         "unnamed; place them with PATH@ADDRESS",
                         found.table->path, location.table->path);
            return (struct location){0};
        }
        if (!found.function || (location.table->debug_info && !found.table->debug_info))
            found = location;
    }
    return found;
}

static struct placed_table table_of(struct resolver *resolver, const struct segment *segment) {
    struct segment_table *known = MEMO(&resolver->segment_tables, struct segment_table, segment);
    if (known && !known->tried)
        *known = (struct segment_table){fit_segment(resolver->library, segment), true};
    return known ? known->placed : (struct placed_table){0};
}

/* A dump may name a frame's module and not say where it was loaded: it may be where it was linked.
 */
static struct location find_unmoved(struct resolver *resolver, uint64_t address,
                                    const char *module) {
    struct candidate *candidate = library_candidates(resolver->library, span_of(module));
    for (; candidate; candidate = candidate->next) {
        const struct symbol_table *table = library_table(resolver->library, candidate);
        if (table && !candidate->direct && !table->in_rofs && table_find(table, address))
            return locate(fit_at(resolver->library, table, UNKNOWN), address);
    }
    return (struct location){0};
}

struct location resolver_find(struct resolver *resolver, uint64_t address, uint64_t time_ns,
                              const char *module, struct interval *valid) {
    const struct segment *segment =
        address_space_find(&resolver->space, address, time_ns, module, valid);
    struct placed_table placed = {library_rom_table(resolver->library, address), 0};
    if (!placed.table && segment)
        placed = table_of(resolver, segment);
    struct location location =
        placed.table ? locate(placed, address) : find_loose(resolver, address);
    if (!location.table && !segment && module)
        location = find_unmoved(resolver, address, module);
    if (segment)
        location.module = segment->module;
    return location;
}

struct location resolver_find_code(struct resolver *resolver, const struct detail *sample) {
    struct code_site site = site_of(sample);
    const struct code_placement *placement = matcher_find(&resolver->matcher, &site);
    const struct symbol_table *table =
        placement ? library_table(resolver->library, (struct candidate *)placement->owner) : NULL;
    return table ? locate(fit_at(resolver->library, table, placement->base), site.pc)
                 : (struct location){0};
}

void resolver_free(struct resolver *resolver) {
    address_space_free(&resolver->space);
    memo_free(&resolver->segment_tables);
    memo_free(&resolver->surveyed);
    VECTOR_FREE(&resolver->loose);
    matcher_free(&resolver->matcher);
    *resolver = (struct resolver){0};
}
