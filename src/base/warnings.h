/* Trouble that stops nothing, kept for whoever called to hear. A zeroed list is empty. */
#pragma once

#include "base/pool.h"

struct warnings {
    struct pool messages; /* each once, in order */
    size_t heard;
};

/* A NULL list drops the message. */
void warn(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2);

/* The next message that has not been heard, or NULL. */
const char *warnings_next(struct warnings *warnings);

void warnings_free(struct warnings *warnings);
