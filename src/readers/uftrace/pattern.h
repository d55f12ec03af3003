/* How uftrace's options choose functions by name. */
#pragma once

#include <regex.h>

#include "base/buffer.h"

struct name_pattern {
    enum { PATTERN_EXACT, PATTERN_GLOB, PATTERN_REGEX } kind;
    const char *text;
    regex_t regex;
};

/* The text must outlive the pattern. What is no valid expression stands for itself. */
void name_pattern_compile(struct name_pattern *pattern, const char *text, bool is_glob);

bool name_pattern_matches(const struct name_pattern *pattern, const char *name);

void name_pattern_free(struct name_pattern *pattern);

/* Adds the name that patterns see: a C++ symbol without template arguments and parameters. */
void name_add_as_uftrace(struct buffer *out, struct span symbol);
