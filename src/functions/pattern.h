/*
 * What a user calls a function: any name that tracemill prints for it, or a glob.
 * docs/analyzing.md has the rules.
 */
#pragma once

#include "functions/address_ranges.h"
#include "model/cache.h"

struct function_pattern {
    const char *text;
    bool has_matched;

    /* As the pattern is meant if all of it is a name, and if it ends in a qualifier. */
    struct name_pattern {
        struct buffer name, glob; /* the second is empty if it has no wildcard */
    } whole, qualified;
    struct span qualifier;
    struct address_range range;
    bool is_range;

    struct cache by_name;
    struct buffer spelling, printed;
};

/* The text must outlive the pattern. */
void function_pattern_open(struct function_pattern *pattern, const char *text);

/* The frame's strings are interned in `tables`. */
bool function_pattern_matches(struct function_pattern *pattern, const struct tables *tables,
                              const struct frame *frame);

/* For a symbol or a debugger's frame, of which only the name is known. */
bool function_pattern_matches_name(struct function_pattern *pattern, struct span name);

void function_pattern_free(struct function_pattern *pattern);

/* Whether a printed text is `name` as it stands, as it is escaped, or with ellipses. */
bool is_printed_form(struct span printed, struct span name);
