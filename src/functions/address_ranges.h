/* Unnamed code by module and offset. Addresses that lie close together are one range. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

struct address_range {
    struct span module;
    bool is_placed; /* if not, its module's place is unknown, and these are addresses */
    uint64_t first, last;
};

typedef VECTOR(struct address_range) range_list;

/* The range of that one address. False unless the frame has a module and a place, and no name. */
bool range_of_frame(const struct frame *frame, struct address_range *range);

/* Sorts ranges of one address each, and joins those that lie close together. */
void ranges_join(range_list *ranges);

/* Of joined ranges, the one that holds the frame, or NULL. */
const struct address_range *ranges_find(const range_list *ranges, const struct frame *frame);

/* "libz.so.1+0x3a40-0x3b10", or with '@' if it is not placed. */
void range_add_name(struct buffer *out, const struct address_range *range);

/* The reverse. The module lies in `name`. */
bool range_parse(struct span name, struct address_range *range);
