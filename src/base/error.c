#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(tracemill_error *error, tracemill_status status, const char *format, ...) {
    if (memory_has_failed()) {
        *error = (tracemill_error){.status = TRACEMILL_NO_MEMORY, .message = "out of memory"};
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    error->system_errno = 0;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void error_set_system(tracemill_error *error, const char *path, const char *action) {
    int cause = errno;
    error_set(error, TRACEMILL_IO, "%s: cannot %s: %s", path, action, strerror(cause));
    error->system_errno = cause;
}
