#include "symbols/choice.h"

#include "symbols/debug_file.h"
#include "symbols/fit.h"

static bool same_folder(const char *a, const char *b) {
    return span_equal(folder_of(a), folder_of(b));
}

/* A map or a listing has no build ID, but the program that lies beside it has. */
static bool find_build(const struct symbol_table *table, struct build_id *id) {
    if (table->is_elf) {
        strncpy(id->text, table->build_id ? table->build_id : "", sizeof id->text - 1);
        return true;
    }
    struct buffer program = {0};
    buffer_printf(&program, "%.*s%s", SPAN_FORMAT(folder_of(table->path)), table->module);
    bool found = build_id_of_file(buffer_text(&program), id);
    buffer_free(&program);
    return found;
}

static bool is_other_build(const struct symbol_table *table, const struct module *module,
                           struct warnings *warnings) {
    struct build_id id = {{0}};
    if (!module || !module->build_id)
        return false;
    if (!find_build(table, &id)) {
        warn(warnings,
             "%s has no build ID, so nothing shows that it is of the build of %s that ran, %s; "
             "the ELF file would",
             table->path, module->name, module->build_id);
        return false;
    }
    if (strcmp(id.text, module->build_id) != 0)
        warn(warnings, "%s is not used for %s, which needs the build %s: %s %s%s", table->path,
             module->name, module->build_id, table->is_elf ? "it" : "the program beside it",
             id.text[0] ? "is the build " : "has no build ID", id.text);
    return strcmp(id.text, module->build_id) != 0;
}

bool table_may_name(struct symbol_library *library, const struct symbol_table *table,
                    const struct module *module) {
    return !is_other_build(table, module, library->warnings);
}

static bool is_richer(const struct symbol_table *a, const struct symbol_table *b) {
    if (!a->debug_info != !b->debug_info)
        return a->debug_info;
    if (a->ranges.count != b->ranges.count)
        return a->ranges.count > b->ranges.count;
    return a->has_true_offsets && !b->has_true_offsets;
}

static struct symbol_table *better_of_build(struct symbol_library *library,
                                            struct symbol_table *best, struct candidate *candidate,
                                            const char *build_id) {
    struct symbol_table *table = library_table(library, candidate);
    bool is_of_build = table && table->build_id && !strcmp(table->build_id, build_id);
    return is_of_build && (!best || is_richer(table, best)) ? table : best;
}

/* Its name comes first, which mostly spares a look into every file of the folders. */
static struct symbol_table *choose_by_build(struct symbol_library *library,
                                            const struct module *module) {
    struct symbol_table *best = NULL;
    struct candidate *candidate = library_candidates(library, pool_span(module->name));
    for (; candidate; candidate = candidate->next)
        best = better_of_build(library, best, candidate, module->build_id);
    while (!(best && best->debug_info) &&
           (candidate = library_next_of_build(library, module->build_id, candidate)))
        best = better_of_build(library, best, candidate, module->build_id);
    return best;
}

static unsigned rank(const struct candidate *candidate, const struct mapping *mapping) {
    bool is_debug_build = strcasestr(candidate->path, "udeb");
    bool fits =
        !(mapping->flags & MAPPING_HAS_ADDRESS) || fit_is_plausible(candidate->table, mapping);
    return 4U * candidate->direct + 2U * fits + !is_debug_build;
}

static bool is_better(const struct candidate *a, const struct candidate *b,
                      const struct mapping *mapping) {
    if (rank(a, mapping) != rank(b, mapping))
        return rank(a, mapping) > rank(b, mapping);
    /* A program and its own map: the ELF file has lines too, unless it is stripped. */
    size_t a_count = a->table->ranges.count * (a->table->is_elf ? 2 : 1);
    size_t b_count = b->table->ranges.count * (b->table->is_elf ? 2 : 1);
    return same_folder(a->path, b->path) && a_count > b_count;
}

static struct symbol_table *choose_by_name(struct symbol_library *library,
                                           const struct mapping *mapping) {
    const struct module *module = mapping->module;
    struct candidate *first = library_candidates(library, pool_span(module->name));
    const struct candidate *best = NULL;
    for (struct candidate *candidate = first; candidate; candidate = candidate->next)
        if (library_table(library, candidate) && !is_other_build(candidate->table, module, NULL) &&
            (!best || is_better(candidate, best, mapping)))
            best = candidate;
    if (best && !best->direct && fit_is_too_large(best->table, mapping)) {
        warn(library->warnings,
             "%s is not used, since it has more code than the %s of %s that were loaded; name "
             "it directly to use it anyway",
             best->path, say_count(mapping->size, "byte").text, module->name);
        return NULL;
    }
    for (const struct candidate *other = first; other; other = other->next) {
        if (!other->table)
            continue;
        bool may_serve = !is_other_build(other->table, module,
                                         !best || other == best ? library->warnings : NULL);
        if (best && may_serve && other->direct == best->direct &&
            !same_folder(other->path, best->path))
            warn(library->warnings, "two files claim %s: using %s, not %s; name one to choose",
                 module->name, best->path, other->path);
    }
    return best ? best->table : NULL;
}

struct symbol_table *choose_table(struct symbol_library *library, const struct mapping *mapping) {
    const struct module *module = mapping->module;
    struct symbol_table *table = module->build_id ? choose_by_build(library, module) : NULL;
    return table ? table : choose_by_name(library, mapping);
}
