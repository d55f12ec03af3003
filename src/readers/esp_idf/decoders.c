/*
 *     0x400d10a2: NAME at FILE:LINE          ESP-IDF's monitor, and addr2line
 *      (inlined by) NAME at FILE:LINE
 *     0x400d10a2: NAME at FILE line LINE     Arduino
 *     0x400d10a2 - NAME                      espflash
 *         at FILE:LINE
 *     #0  0x400d10a2 in NAME at FILE:LINE    PlatformIO
 */
#include "readers/esp_idf/decoders.h"

#include "readers/gdb/arguments.h"
#include "readers/stacks/frame_grammar.h"

bool esp_take_address(struct span *text, uint64_t *address) {
    enum { CHARACTERS = sizeof "0x400d10a2" - 1 };
    struct span digits = span_first(*text, CHARACTERS);
    if (digits.size < CHARACTERS || !span_to_address(digits, address))
        return false;
    *text = span_after(*text, CHARACTERS);
    return true;
}

static bool set_position(struct frame_text *frame, struct span position) {
    struct span number;
    span_split(position, " (discriminator", &position, NULL);
    bool is_position = span_split_last(position, " line ", &frame->file, &number)
                           ? span_to_decimal(number, &frame->line) || span_is(number, "?")
                           : frame_text_set_position(frame, position) || span_ends(position, ":?");
    if (!frame->line)
        frame->file.size = 0;
    return is_position;
}

static bool parse_name_and_position(struct span text, struct frame_text *frame) {
    struct span position;
    if (span_starts(text, "?? ??:"))
        return true;
    if (span_take_suffix(&text, " in ROM")) {
        frame->function = text;
        return true;
    }
    return span_split_last(text, " at ", &frame->function, &position) &&
           set_position(frame, position);
}

static enum decoded_kind parse_numbered(struct span line, struct frame_text *frame) {
    uint64_t stack_pointer = 0;
    struct span name;
    struct span arguments;
    frame->has_address = esp_take_address(&line, &frame->address);
    if (span_take(&line, ":"))
        esp_take_address(&line, &stack_pointer);
    return frame->has_address && span_take(&line, " in ") &&
                   !arguments_find(line, &name, &arguments) && parse_name_and_position(line, frame)
               ? DECODED_NUMBERED
               : DECODED_NOTHING;
}

enum decoded_kind decoded_line_parse(struct span line, struct frame_text *frame) {
    uint64_t level = 0;
    *frame = (struct frame_text){0};
    span_take(&line, "--- ");
    span_take_blanks(&line);
    if (span_take(&line, "(inlined by) "))
        return parse_name_and_position(line, frame) ? DECODED_CALLER : DECODED_NOTHING;
    if (span_take(&line, "at "))
        return set_position(frame, line) ? DECODED_POSITION : DECODED_NOTHING;
    if (frame_take_level(&line, &level))
        return parse_numbered(line, frame);
    frame->has_address = esp_take_address(&line, &frame->address);
    if (frame->has_address && span_take(&line, " - ")) {
        frame->function = line;
        return span_starts(line, "0x") ? DECODED_NOTHING : DECODED_CALL;
    }
    return frame->has_address && span_take(&line, ": ") && parse_name_and_position(line, frame)
               ? DECODED_CALL
               : DECODED_NOTHING;
}
