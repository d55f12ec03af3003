#include "readers/pprof/go_comments.h"

#include "base/text.h"

/* The name of a generic function may hold blanks, and so may a path. */
bool go_frame_parse(struct span comment, struct go_frame *frame) {
    uint64_t offset = 0;
    struct span line;
    *frame = (struct go_frame){0};
    if (!span_to_address(span_take_word(&comment), &frame->address) ||
        !span_split(comment, "+0x", &frame->function, &comment) ||
        !span_to_hex(span_take_word(&comment), &offset))
        return false;
    if (span_split_last(comment, ":", &comment, &line) && span_to_decimal(line, &frame->line))
        frame->file = comment;
    return true;
}

/* What follows a backslash. One that is not known, such as \u, stays as it is. */
static void take_escape(struct span *text, struct buffer *out) {
    static const char letters[] = "abfnrtv\\\"";
    static const char bytes[] = "\a\b\f\n\r\t\v\\\"";
    const char *letter = text->size ? memchr(letters, text->data[0], sizeof letters - 1) : NULL;
    if (letter) {
        buffer_add_byte(out, (uint8_t)bytes[letter - letters]);
        *text = span_after(*text, 1);
    } else if (span_starts(*text, "x") &&
               text_add_unhexed(out, span_first(span_after(*text, 1), 2))) {
        *text = span_after(*text, 3);
    } else {
        buffer_add_byte(out, '\\');
    }
}

bool go_label_take(struct span *comment, struct buffer *text) {
    text->size = 0;
    if (!span_split(*comment, "\"", NULL, comment))
        return false;
    while (comment->size && comment->data[0] != '"') {
        uint8_t byte = (uint8_t)comment->data[0];
        *comment = span_after(*comment, 1);
        if (byte == '\\')
            take_escape(comment, text);
        else
            buffer_add_byte(text, byte);
    }
    return span_take(comment, "\"");
}
