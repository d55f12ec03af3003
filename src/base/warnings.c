#include "base/warnings.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/limits.h"

enum { MOST_WARNINGS = 200 };

void warn(struct warnings *warnings, const char *format, ...) {
    if (!warnings)
        return;
    char message[2 * KIB] = "there are more warnings, which are not shown";
    va_list arguments;
    va_start(arguments, format);
    if (pool_count(&warnings->messages) < MOST_WARNINGS)
        vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pool_add_text(&warnings->messages, span_of(message));
}

const char *warnings_next(struct warnings *warnings) {
    bool has_more = warnings->heard < pool_count(&warnings->messages);
    return has_more ? pool_at(&warnings->messages, ++warnings->heard) : NULL;
}

void warnings_free(struct warnings *warnings) {
    pool_free(&warnings->messages);
    warnings->heard = 0;
}
