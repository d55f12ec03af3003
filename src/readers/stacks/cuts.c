/* Tells a frame that was cut short from one that its dialect prints with fewer parts. */
#include "readers/stacks/dump.h"

static bool is_padded(const struct parsed_frame *frame) {
    size_t digits = frame->address_digits;
    return digits && (digits > 16 || !(frame->text.address >> (4 * digits - 4)));
}

static bool ends_inside_address(const struct stack_dump *dump, bool is_last) {
    const struct parsed_frame *parsed = &dump->pending.parsed;
    size_t digits = parsed->address_digits;
    return parsed->text.has_address && parsed->ends_in_address &&
           ((digits < dump->style.address_digits && (dump->style.pads_addresses || is_last)) ||
            (is_padded(parsed) && digits > 1 && digits != 8 && digits != 16));
}

static bool ends_inside_module(const struct stack_dump *dump) {
    struct span library = dump->pending.parsed.text.library;
    struct span text = buffer_span(&dump->pending.text);
    return library.size && library.data + library.size == text.data + text.size &&
           open_stack_has_longer_module(&dump->stack, library);
}

static bool repair(struct stack_dump *dump, bool is_last) {
    struct pending_frame *pending = &dump->pending;
    struct parsed_frame *parsed = &pending->parsed;
    if (ends_inside_address(dump, is_last)) {
        parsed->text.has_address = false;
        return true;
    }
    struct frame_text placed = parsed->text;
    if (frame_text_set_position(&placed, buffer_span(&pending->position)))
        parsed->text = placed;
    else if (pending->position.size && is_last)
        return true;
    if (is_last && ((parsed->has_doubtful_library && !dump->style.had_bare_library) ||
                    ends_inside_module(dump))) {
        parsed->text.library.size = 0;
        return true;
    }
    struct span text = buffer_span(&pending->text);
    struct span file = parsed->text.file;
    if (is_last && file.size && file.data + file.size == text.data + text.size &&
        !span_contains(span_base_name(file), ".")) {
        parsed->text.file.size = 0;
        return true;
    }
    bool dangles = !parsed->has_arguments && (ends_in_dangling_word(text) ||
                                              span_ends(text, " + 0x") || span_ends(text, " in ?"));
    dangles |= is_last && pending->level && parsed->ends_in_name && parsed->text.function.size;
    if (dangles)
        parsed->text.function.size = 0;
    return parsed->form == FRAME_OPEN || parsed->form == FRAME_NONE || dangles;
}

bool dump_repair_cut(struct reader *reader, bool is_last) {
    struct stack_dump *dump = reader->state;
    bool is_cut = repair(dump, is_last);
    if (is_cut && !is_last && span_ends(buffer_span(&dump->pending.text), "="))
        reader_remark(
            reader, "mail",
            "a frame ends in \"=\"; if this is a mail in quoted-printable, decode it first");
    return is_cut;
}

bool dump_learn_style(struct stack_dump *dump, bool is_last) {
    const struct parsed_frame *parsed = &dump->pending.parsed;
    dump->stack.has_full_frames |= parsed->is_full;
    dump->stack.has_arguments |= parsed->has_arguments;
    dump->style.had_bare_library |= parsed->has_arguments && parsed->text.library.size &&
                                    span_contains(buffer_span(&dump->pending.text), ") at ");
    if (parsed->text.has_address) {
        dump->style.address_digits = parsed->address_digits;
        dump->style.pads_addresses = is_padded(parsed);
    }
    if (parsed->form == FRAME_BARE)
        return !parsed->is_bare_by_rule || (is_last && !parsed->text.function.size);
    return parsed->text.line && !parsed->has_arguments && dump->stack.has_arguments;
}
