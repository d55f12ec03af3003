/* Errors are values: a function that fails fills in the caller's error and returns false. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "tracemill/tracemill.h"

/* An allocation failure takes precedence, as the likely cause of what followed it. */
void error_set(tracemill_error *error, tracemill_status status, const char *format, ...)
    PRINTF_LIKE(3);

/* Describes errno, as in "PATH: cannot ACTION: No space left on device". */
void error_set_system(tracemill_error *error, const char *path, const char *action);

/* A macro, so that static analysis sees the constant result. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), false)

static inline bool fail_system(tracemill_error *error, const char *path, const char *action) {
    error_set_system(error, path, action);
    return false;
}

static inline bool fail_memory(tracemill_error *error) {
    return fail(error, TRACEMILL_NO_MEMORY, "out of memory");
}
