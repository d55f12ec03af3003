#include "symbols/variables.h"

#include "base/demangle.h"
#include "base/limits.h"
#include "base/ranking.h"
#include "symbols/sections.h"

void variables_add(variable_list *list, struct arena *names, struct variable variable,
                   struct span name) {
    if (!name.size || span_starts(name, ".") || span_starts(name, "$"))
        return;
    variable.name = arena_copy(names, name);
    variable.order = (uint32_t)list->count;
    VECTOR_PUSH(list, variable);
}

static bool is_marker(const struct variable *variable) {
    return (!variable->size || variable->runs_to_next) &&
           section_is_marked_by(span_of(variable->name));
}

/* A search goes backwards, so of those at one address the preferred one comes last. */
static int compare_variables(const void *left, const void *right) {
    const struct variable *a = left;
    const struct variable *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (is_marker(a) != is_marker(b))
        return is_marker(a) ? -1 : 1;
    if (a->size != b->size)
        return a->size && b->size ? COMPARE(b->size, a->size) : COMPARE(a->size, b->size);
    if (a->is_global != b->is_global)
        return COMPARE(a->is_global, b->is_global);
    size_t a_underscores = strspn(a->name, "_");
    size_t b_underscores = strspn(b->name, "_");
    return a_underscores != b_underscores ? COMPARE(b_underscores, a_underscores)
                                          : COMPARE(b->order, a->order);
}

static void settle_sizes(variable_list *list) {
    uint64_t next = UINT64_MAX;
    for (size_t i = list->count; i--;) {
        struct variable *variable = &list->items[i];
        if (i + 1 < list->count && variable[1].address != variable->address)
            next = variable[1].address;
        if (!variable->runs_to_next)
            continue;
        bool is_unbounded = variable->size == UINT64_MAX && next - variable->address > MIB;
        variable->size =
            is_unbounded || is_marker(variable) ? 0 : MIN(variable->size, next - variable->address);
    }
}

static bool covers(const struct variable *variable, uint64_t address) {
    return address - variable->address < MAX(variable->size, 1);
}

/* Searches outwards from the item numbered `place`, from 1. Gives such a number, or 0. */
static size_t place_of_cover(const variable_list *list, size_t place, uint64_t address) {
    while (place && !covers(&list->items[place - 1], address))
        place = list->items[place - 1].enclosing;
    return place;
}

void variables_finish(variable_list *list) {
    size_t kept = 0;
    VECTOR_EACH (variable, list) {
        if (variable->name)
            list->items[kept++] = *variable;
    }
    list->count = kept;
    VECTOR_SORT_BY_KEY(list, compare_variables);
    settle_sizes(list);
    for (size_t i = 0; i < list->count; i++)
        list->items[i].enclosing = (uint32_t)place_of_cover(list, i, list->items[i].address);
}

const struct variable *variable_at(const variable_list *list, uint64_t address) {
    size_t place = place_of_cover(list, VECTOR_COUNT_UP_TO(list, address), address);
    if (!place)
        return NULL;
    const struct variable *found = &list->items[place - 1];
    size_t around = found->size ? 0 : place_of_cover(list, found->enclosing, address);
    return around && list->items[around - 1].size ? &list->items[around - 1] : found;
}

/* GCC calls a function's static variable "count.0", clang "main.count", and C++ "f()::count". */
static bool is_called(struct span symbol, const char *name) {
    struct span before;
    struct span after;
    return span_split_last(symbol, name, &before, &after) &&
           (!before.size || span_ends(before, ".") || span_ends(before, ")::") ||
            span_is(before, "(anonymous namespace)::")) &&
           (!after.size || after.data[0] == '.' || span_starts(after, "[abi:"));
}

const struct variable *variable_named(const variable_list *list, const char *name,
                                      const struct variable *previous) {
    const struct variable *found = NULL;
    struct buffer plain = {0};
    size_t first = previous ? (size_t)(previous - list->items) + 1 : 0;
    for (size_t i = first; *name && !found && i < list->count; i++) {
        const struct variable *variable = &list->items[i];
        if (previous && variable->address == previous->address)
            continue;
        plain.size = 0;
        demangle(&plain, span_of(variable->name));
        if (!strcmp(variable->name, name) || is_called(buffer_span(&plain), name))
            found = variable;
    }
    buffer_free(&plain);
    return found;
}
