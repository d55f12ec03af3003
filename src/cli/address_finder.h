/* Tells which numbers in a line of any text may be addresses. */
#pragma once

#include "base/span.h"

/* Zeroed but for `rest`, it is at the start of a line. */
struct address_finder {
    struct span rest;
    struct span label; /* the word before the numbers at hand */
    const char
        *row_end; /* of the numbers of one width, with only blanks between, that are at hand */
    bool row_is_hex;
};

struct found_address {
    uint64_t value;
    bool must_be_code; /* it is small, and counts only because its label says what it is */
};

/* Moves `rest` to just after the next one. False at the end of the line. */
bool address_find_next(struct address_finder *finder, struct found_address *found);
