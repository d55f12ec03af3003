/*
 * The latest lines that no format has taken. They may introduce the record that follows them, which
 * shows only then what their format and their prefix are.
 */
#pragma once

#include "base/buffer.h"

/* Zeroed lines are none. */
struct passed_lines {
    struct buffer stored;
    size_t next; /* the offset of the next to take */
    bool are_replayed;
};

/* The earliest make room for it. */
void passed_lines_add(struct passed_lines *lines, uint64_t number, struct span line);

/* Takes the earliest, which stays valid until one is added. False if none is left. */
bool passed_lines_take(struct passed_lines *lines, uint64_t *number, struct span *line);

static inline void passed_lines_clear(struct passed_lines *lines) {
    lines->stored.size = lines->next = 0;
    lines->are_replayed = false;
}
