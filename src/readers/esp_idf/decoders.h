/* The lines with which tools name the addresses of a panic. */
#pragma once

#include "readers/frame_text.h"

enum decoded_kind {
    DECODED_NOTHING,
    DECODED_CALL,     /* an address with its name */
    DECODED_NUMBERED, /* the same, in a layout that a debugger has too */
    DECODED_CALLER,   /* the function that the one before was inlined into; it has no address */
    DECODED_POSITION, /* of the one before */
};

enum decoded_kind decoded_line_parse(struct span line, struct frame_text *frame);

/* Takes "0x400d10a2" by its width, since some versions leave out the blank before the next. */
bool esp_take_address(struct span *text, uint64_t *address);
