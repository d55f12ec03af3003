#include "readers/frame_text.h"

static bool take_last_number(struct span *text, uint64_t *number) {
    struct span before;
    struct span digits;
    if (!span_split_last(*text, ":", &before, &digits) || !span_to_decimal(digits, number))
        return false;
    *text = before;
    return true;
}

bool frame_text_set_position(struct frame_text *frame, struct span position) {
    uint64_t last = 0;
    uint64_t before_last = 0;
    bool has_line = take_last_number(&position, &last);
    bool has_column = has_line && take_last_number(&position, &before_last);
    frame->file = position;
    frame->line = has_column ? before_last : has_line ? last : 0;
    return has_line;
}

static const char *intern_function(struct tables *tables, const struct frame_text *text) {
    if (!text->lacks_parenthesis)
        return tables_function(tables, text->function);
    struct buffer name = {0};
    buffer_printf(&name, "%.*s)", SPAN_FORMAT(text->function));
    const char *function = tables_function(tables, buffer_span(&name));
    buffer_free(&name);
    return function;
}

const struct frame *frame_text_intern(struct tables *tables, const struct frame_text *text) {
    struct frame frame = {.line = text->line <= UINT32_MAX ? (uint32_t)text->line : 0,
                          .flags = text->is_inlined ? FRAME_INLINED : 0};
    if (text->has_address) {
        frame.address = text->address;
        frame.flags |= FRAME_HAS_ADDRESS;
    } else if (text->has_offset && text->library.size) {
        frame.offset = text->offset;
        frame.flags |= FRAME_HAS_OFFSET;
    }
    frame.function = intern_function(tables, text);
    frame.mapping = text->mapping;
    if (!frame.mapping && text->library.size)
        frame.mapping =
            tables_unplaced(tables, tables_module(tables, text->library, text->build_id));
    frame.file = tables_string(tables, text->file);
    return tables_frame(tables, &frame);
}

/* Only debug information tells of inlining, and recursion has the same address too. */
static bool is_inlined_in(const struct frame *frame, const struct frame *caller,
                          bool omits_addresses) {
    if (!frame->file || !caller->file)
        return false;
    if (!(caller->flags & (FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET)))
        return omits_addresses;
    return frame->flags & (FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET) &&
           frame->address == caller->address && frame->function != caller->function;
}

const struct stack *frame_push_listed(struct tables *tables, const struct frame *frame,
                                      const struct stack *callers, bool omits_addresses) {
    if (!frame || !callers || !is_inlined_in(frame, callers->frame, omits_addresses))
        return tables_stack(tables, frame, callers);
    struct frame inlined = *frame;
    inlined.flags |= FRAME_INLINED | FRAME_LOOSE_LINE;
    return tables_push(tables, &inlined, callers);
}

const struct stack *stack_of_listed(struct tables *tables, const struct frame *const *frames,
                                    size_t count) {
    const struct stack *stack = NULL;
    while (count)
        stack = frame_push_listed(tables, frames[--count], stack, false);
    return stack;
}
