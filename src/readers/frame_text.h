/* The parts of a frame, as any text format has them. */
#pragma once

#include "model/tables.h"

struct frame_text {
    uint64_t address, line;
    uint64_t offset; /* in the library's image; it counts only if there is no address */
    bool has_address, has_offset, is_inlined;
    bool lacks_parenthesis; /* at the end of the function's name */
    struct span function, file, library, build_id;
    const struct mapping *mapping; /* if it is known, it stands for the library */
};

/* Splits "FILE:LINE" or "FILE:LINE:COLUMN". Text without a line number is all file, and false. */
bool frame_text_set_position(struct frame_text *frame, struct span position);

const struct frame *frame_text_intern(struct tables *tables, const struct frame_text *text);

/*
 * Puts a frame from a list on its callers. Debuggers list an inlined call as a frame, and give its
 * caller the same address, or with `omits_addresses` none.
 */
const struct stack *frame_push_listed(struct tables *tables, const struct frame *frame,
                                      const struct stack *callers, bool omits_addresses);

/* The stack of such a list, given innermost first, in which each frame has its address. */
const struct stack *stack_of_listed(struct tables *tables, const struct frame *const *frames,
                                    size_t count);
