/* The parts of a frame, as any text format has them. */
#pragma once

#include "model/tables.h"

struct frame_text {
    uint64_t address, line;
    uint64_t offset; /* in the library's image; it counts only if there is no address */
    bool has_address, has_offset, is_inlined;
    struct span function, file, library, build_id;
    const struct mapping *mapping; /* if it is known, it stands for the library */
};

/* Splits "FILE:LINE" or "FILE:LINE:COLUMN". Text without a line number is all file, and false. */
bool frame_text_set_position(struct frame_text *frame, struct span position);

const struct frame *frame_text_intern(struct tables *tables, const struct frame_text *text);
