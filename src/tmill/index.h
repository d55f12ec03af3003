/* The index at the end of a .tmill file, which says what can be skipped for a time window. */
#pragma once

#include "model/source.h"
#include "tmill/block.h"

struct tmill_index {
    bool loaded;
    struct buffer rows;
    struct cursor ahead;
};

/*
 * Whether the segment that starts at `offset` holds only samples outside the window. Ask in file
 * order. Always false for a pipe, or a file whose index is damaged.
 */
bool tmill_index_rules_out(struct tmill_index *index, const struct input *input, uint64_t offset,
                           unsigned version, const struct read_hints *hints);
