/* Finds where to break in a stripped program, from the user's symbol files. */
#include "base/demangle.h"
#include "base/shared_name.h"
#include "record/gdb/breakpoints.h"

static void enter(struct target *target, struct resolver *resolver) {
    library_enter(target->program->symbols, &recording_of(target)->warnings);
    resolver_open(resolver, target->program->symbols, false);
    resolver_settle(resolver);
}

static void leave(struct target *target, struct resolver *resolver) {
    resolver_free(resolver);
    library_leave(target->program->symbols);
}

static struct location locate(struct target *target, struct resolver *resolver, uint64_t address) {
    struct query query = query_for(address);
    query.mapping = mi_session_mapping(&target->session, &target->writer->tables, address);
    return query.mapping || target->program->remote ? resolver_find(resolver, query, &ALL_TIME)
                                                    : (struct location){0};
}

/* As in GDB, a C++ function may be named without its parameters. */
static bool is_named(const struct function_range *function, const char *wanted,
                     struct buffer *scratch) {
    scratch->size = 0;
    demangle(scratch, span_of(function->name));
    struct span all = buffer_span(scratch);
    bool is_found = span_is(span_of(function->name), wanted);
    for (struct span name; !is_found && shared_name_take(&all, &name);)
        is_found = span_take(&name, wanted) && (!name.size || name.data[0] == '(');
    return is_found;
}

/* An address counts only if a sample there would get that very name. */
static bool search_table(struct breakpoints *breakpoints, struct resolver *resolver, size_t wanted,
                         const struct symbol_table *table, uint64_t shift) {
    struct target *target = breakpoints->target;
    bool is_found = false;
    VECTOR_EACH (function, &table->ranges) {
        uint64_t address = function->from + shift;
        if (function->is_fragment || function->from != function->start ||
            !is_named(function, recording_of(target)->plan->functions.items[wanted],
                      &target->scratch) ||
            locate(target, resolver, address).function != function)
            continue;
        breakpoints_add_site(breakpoints, (struct site){address, SITE_ENTRY, wanted, true});
        is_found = true;
    }
    return is_found;
}

bool add_sites_from_symbols(struct breakpoints *breakpoints, size_t function) {
    struct target *target = breakpoints->target;
    struct resolver resolver;
    bool is_found = false;
    enter(target, &resolver);
    for (size_t i = 0; i < target->modules.known.count; i++) {
        uint64_t address = target->modules.known.items[i].code.address;
        struct location start = locate(target, &resolver, address);
        if (start.table)
            is_found |= search_table(breakpoints, &resolver, function, start.table,
                                     address - start.link_address);
    }
    for (size_t i = 0; !is_found && i < resolver.loose.count; i++) {
        struct placed_table placed = resolver.loose.items[i].placed;
        is_found = search_table(breakpoints, &resolver, function, placed.table, placed.bias);
    }
    leave(target, &resolver);
    return is_found;
}

struct interval function_from_symbols(struct target *target, uint64_t address) {
    struct resolver resolver;
    if (!target->program->symbols)
        return (struct interval){0};
    enter(target, &resolver);
    struct location found = locate(target, &resolver, address);
    leave(target, &resolver);
    uint64_t shift = address - found.link_address;
    return found.function
               ? (struct interval){found.function->from + shift, found.function->to + shift}
               : (struct interval){0};
}
