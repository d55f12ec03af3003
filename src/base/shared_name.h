/* Code that several functions share is named for all of them, as in "draw or paint". */
#pragma once

#include "base/span.h"

#define SHARED_NAME_SEPARATOR " or "

/* Takes the next function from such a name. An ordinary name has one. */
static inline bool shared_name_take(struct span *name, struct span *function) {
    *function = *name;
    if (!span_split(*name, SHARED_NAME_SEPARATOR, function, name))
        name->size = 0;
    return function->size;
}
