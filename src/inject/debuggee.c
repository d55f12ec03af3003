#include "inject/debuggee.h"

#include <stdio.h>

bool fail_for_place(tracemill_error *error, const struct place *place) {
    if (place->kind == PLACE_SOURCE_LINE)
        return fail(error, TRACEMILL_USAGE,
                    "no code was found for %s; choose a line that has a statement, in a program "
                    "that was built with -g",
                    place->text);
    if (place->kind != PLACE_FUNCTION)
        return fail(error, TRACEMILL_USAGE, "the program has no code at %s", place->text);
    return fail(
        error, TRACEMILL_USAGE,
        "no function %.*s was found in the program or its libraries; check its name with nm",
        (int)place->name_size, place->text);
}

void candidates_add(struct candidates *candidates, struct span name) {
    for (size_t i = 0; i < candidates->count; i++)
        if (span_is(name, candidates->names[i]))
            return;
    if (name.size && name.size < REGISTER_NAME_BYTES && candidates->count < MOST_CANDIDATES)
        snprintf(candidates->names[candidates->count++], REGISTER_NAME_BYTES, "%.*s",
                 SPAN_FORMAT(name));
}

uint64_t debuggee_get(struct debuggee *debuggee, const char *name) {
    return value_number(debuggee->ops->read(debuggee, name));
}

void debuggee_set(struct debuggee *debuggee, const char *name, uint64_t number) {
    struct register_value value = value_of_number(number);
    debuggee->ops->write(debuggee, name, &value);
}
