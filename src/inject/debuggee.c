#include "inject/debuggee.h"

#include <stdio.h>

bool fail_for_function(tracemill_error *error, const char *function) {
    return fail(error, TRACEMILL_USAGE,
                "no function %s was found in the program or its libraries; check its name with nm",
                function);
}

void candidates_add(struct candidates *candidates, struct span name) {
    for (size_t i = 0; i < candidates->count; i++)
        if (span_is(name, candidates->names[i]))
            return;
    if (name.size && name.size < REGISTER_NAME_BYTES && candidates->count < MOST_CANDIDATES)
        snprintf(candidates->names[candidates->count++], REGISTER_NAME_BYTES, "%.*s",
                 SPAN_FORMAT(name));
}
