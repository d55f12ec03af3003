#include "readers/perf/values.h"

#define SCOPE_LETTERS "ukhGH"

/* For all events of one plain name. A scope has a bit for each letter. */
struct scopes {
    const char *name;
    unsigned first;
    bool is_declared, has_others, is_named_plainly;
};

struct span perf_event_split(struct span event, struct span *modifiers) {
    struct span name;
    struct span rest;
    *modifiers = span_of("");
    if (!span_split_last(event, ":", &name, &rest) && !span_split_last(event, "/", &name, &rest))
        return event;
    for (size_t i = 0; i < rest.size; i++)
        if (rest.data[i] != 'p' && !strchr("ukhIGHPSDWebRX", rest.data[i]))
            return event;
    *modifiers = rest;
    return span_first(event, name.size + (event.data[name.size] == '/'));
}

/* "cpu_atom/cycles/u" and "cpu_core/cycles:u/" are both "cycles" in user space. */
static struct span plain_name(struct span event, unsigned *scope) {
    static const char *const core_types[] = {"cpu_", "armv", "apple_", NULL};
    struct span modifiers[2] = {span_of(""), span_of("")};
    struct span name = perf_event_split(event, &modifiers[0]);
    struct span inside;
    if (span_starts_any(name, core_types) && span_split(name, "/", NULL, &inside) &&
        span_take_suffix(&inside, "/") && inside.size)
        name = perf_event_split(inside, &modifiers[1]);
    *scope = 0;
    for (unsigned bit = 0; SCOPE_LETTERS[bit]; bit++)
        for (size_t i = 0; i < COUNT_OF(modifiers); i++)
            *scope |=
                memchr(modifiers[i].data, SCOPE_LETTERS[bit], modifiers[i].size) ? 1U << bit : 0;
    return name;
}

static struct scopes *declare(struct perf_values *values, struct span event, unsigned *scope) {
    const char *name = pool_add_text(&values->texts, plain_name(event, scope));
    struct scopes *scopes = name ? POOL_ENTRY(&values->scopes, struct scopes, name) : NULL;
    if (!scopes)
        return NULL;
    if (!scopes->is_declared)
        scopes->first = *scope;
    scopes->is_declared = true;
    scopes->has_others |= *scope != scopes->first;
    return scopes;
}

void perf_values_declare(struct perf_values *values, struct span event) {
    unsigned scope = 0;
    declare(values, event, &scope);
}

struct span perf_value_name(struct perf_values *values, struct span event) {
    unsigned scope = 0;
    struct scopes *scopes = declare(values, event, &scope);
    if (!scopes)
        return span_of("");
    scopes->is_named_plainly |= !scopes->has_others;
    if (scopes->is_named_plainly ? scope == scopes->first : !scope)
        return pool_span(scopes->name);
    buffer_set(&values->scratch, pool_span(scopes->name));
    buffer_add_text(&values->scratch, span_ends(pool_span(scopes->name), "/") ? "" : ":");
    buffer_add_text(&values->scratch, scope ? "" : "ukh"); /* the plain name was given out first */
    for (unsigned bit = 0; SCOPE_LETTERS[bit]; bit++)
        buffer_add(&values->scratch, &SCOPE_LETTERS[bit], scope >> bit & 1);
    return pool_span(pool_add_text(&values->texts, buffer_span(&values->scratch)));
}

const char *perf_value_unit(struct span event) {
    static const char *const clocks[] = {"cpu-clock", "task-clock", "offcpu-time", NULL};
    struct span modifiers;
    return span_is_any(perf_event_split(event, &modifiers), clocks) ? "nanoseconds" : "";
}

unsigned perf_event_state(struct span event) {
    return span_starts(event, "offcpu-time") ? DETAIL_WAITING : DETAIL_RUNNING;
}

void perf_values_free(struct perf_values *values) {
    pool_free(&values->texts);
    pool_free(&values->scopes);
    buffer_free(&values->scratch);
}
