/* Counts as people and spreadsheets write them. */
#pragma once

#include "base/span.h"

/* Takes "1200" or "1,200". One of `marks` counts only with three digits after it, and no more. */
static inline bool count_take(struct span *text, const char *marks, uint64_t *count) {
    enum { GROUP = 3, THOUSAND = 1000 };
    size_t whole = text->size;
    if (!span_take_decimal(text, count))
        return false;
    for (bool is_group = whole - text->size <= GROUP;
         is_group && text->size && strchr(marks, text->data[0]);) {
        struct span rest = span_after(*text, 1);
        uint64_t group = 0;
        is_group = span_take_decimal(&rest, &group) && rest.size + 1 + GROUP == text->size &&
                   *count < UINT64_MAX / THOUSAND;
        if (is_group) {
            *count = *count * THOUSAND + group;
            *text = rest;
        }
    }
    return true;
}
