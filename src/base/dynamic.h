/* Libraries that are loaded only when needed, since they would slow every start. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "sonames.h"

/* Sets a pointer to a function. ISO C has no conversion from dlsym()'s result to one. */
static inline bool dynamic_bind(void *library, const char *name, void *function) {
    void *symbol = library ? dlsym(library, name) : NULL;
    memcpy(function, (const void *)&symbol, sizeof symbol);
    return symbol;
}
