/* Turns the text of a frame into an entry of the open stack, and decides whether it is whole. */
#include "readers/stacks/dump.h"

#include "readers/gdb/arguments.h"

enum { MOST_KNOWN_LINES = 100000 };

struct known_line {
    struct line_key key;
    const struct frame *frame;
};

bool frame_line_parse(struct span line, size_t indent, struct frame_line *frame) {
    struct span name;
    struct span rest;
    frame->is_frame = frame_take_level(&line, &frame->level);
    if (!frame->is_frame)
        return false;
    frame->indent = indent;
    frame->text = line;
    frame->has_key = true;
    frame->key_lacks_arguments = false;
    if (arguments_find(line, &name, &rest)) {
        size_t start = line.size - rest.size;
        frame->key_lacks_arguments = arguments_skip(&rest);
        size_t end = line.size - rest.size;
        frame->has_key = !frame_may_end_in(span_after(span_first(line, end), start));
        frame->key = line_key_of(span_first(line, start), span_after(line, end));
    }
    if (!frame->key_lacks_arguments)
        frame->key = line_key_of(span_of(""), line);
    return true;
}

static struct known_line *know_line(struct stack_dump *dump, struct tables *tables,
                                    const struct frame_line *line) {
    if (!line->has_key || !(dump->dialect & (DIALECT_GDB | DIALECT_EU_STACK)))
        return NULL;
    if (pool_count(&dump->known_lines.by_key) >= MOST_KNOWN_LINES)
        cache_clear(&dump->known_lines);
    return POOL_ENTRY(cache_pool(&dump->known_lines, tables), struct known_line, line->key);
}

/* Whether a line that is not a frame by itself stands where the next one is due. */
static bool is_due(const struct stack_dump *dump, uint64_t level) {
    return !level || level == open_stack_next_level(&dump->stack);
}

static bool is_foreign(const struct stack_dump *dump, const struct parsed_frame *frame,
                       uint64_t level) {
    bool goes_on = level == open_stack_next_level(&dump->stack) && (level || dump->header_line);
    bool may_be_any = frame->form == FRAME_BARE &&
                      (!frame->text.function.size || dump->dialect == DIALECT_SANITIZER);
    return frame->dialect != dump->dialect && !goes_on && !may_be_any;
}

/* Whether it has the part that a frame which is cut inside its name would lack. */
static bool is_full(const struct parsed_frame *frame) {
    return frame->dialect == DIALECT_GDB ? frame->has_arguments
           : frame->dialect == DIALECT_EU_STACK
               ? frame->text.library.size && !frame->text.has_offset
               : frame->dialect != DIALECT_LLDB;
}

static void hold(struct pending_frame *pending, struct numbered_frame frame, size_t indent) {
    pending->level = frame.level;
    pending->line = frame.line;
    pending->known = frame.frame;
    pending->indent = indent;
    pending->work = pending->position.size = pending->image.size = 0;
    pending->is_present = true;
}

/* Whether the same line gives the same frame wherever it stands. */
static bool needs_no_context(const struct parsed_frame *frame, enum dialect dialect) {
    return frame->form == FRAME_WHOLE && frame->dialect == dialect && is_full(frame) &&
           !frame->inlined.is_inlined && !frame->has_doubtful_library;
}

bool dump_start_frame(struct reader *reader, const struct frame_line *line) {
    struct stack_dump *dump = reader->state;
    struct pending_frame *pending = &dump->pending;
    struct span text = line->text;
    uint64_t level = line->level;
    size_t indent = line->indent;
    struct numbered_frame frame = {.level = level, .line = reader->lines.number};
    struct known_line *known = know_line(dump, reader->tables, line);
    if (known && known->frame) {
        if (!open_stack_takes(&dump->stack, level, indent))
            dump_end_stack(reader);
        dump->stack.has_full_frames = true;
        dump->stack.has_arguments = dump->dialect == DIALECT_GDB;
        frame.frame = known->frame;
        if (dump->dialect == DIALECT_GDB)
            return open_stack_add(&dump->stack, reader, frame, indent);
        buffer_set(&pending->text, text);
        hold(pending, frame, indent);
        return true;
    }

    size_t length = frame_length(text, level);
    buffer_set(&pending->text, span_trim(span_first(text, length)));
    const struct parsed_frame *parsed = &pending->parsed;
    frame_parse(buffer_span(&pending->text), &pending->parsed);
    bool is_cut =
        parsed->form == FRAME_NONE || (reader->lines.unterminated && parsed->form != FRAME_WHOLE);
    if (parsed->form == FRAME_NONE && !is_due(dump, level))
        return reader_pass(reader);
    if (parsed->form != FRAME_NONE && !open_stack_takes(&dump->stack, level, indent))
        dump_end_stack(reader);
    if (!is_cut && is_foreign(dump, parsed, level)) {
        dump_end_stack(reader);
        return reader_pass(reader);
    }
    reader->rest_of_line = span_after(text, length);
    hold(pending, frame, indent);
    if (known && !frame_may_end_in(text) && (parsed->has_arguments || !line->key_lacks_arguments) &&
        needs_no_context(parsed, dump->dialect))
        known->frame = frame_text_intern(reader->tables, &parsed->text);
    return parsed->form != FRAME_WHOLE || parsed->dialect == DIALECT_EU_STACK ||
           dump_end_frame(reader, false);
}

/* Gives a frame the module that its offset, or eu-stack's next line, shows the place of. */
static void place_frame(struct reader *reader, struct frame_text *frame) {
    struct stack_dump *dump = reader->state;
    const char *name = pool_find(&dump->build_ids, span_base_name(frame->library).data,
                                 span_base_name(frame->library).size);
    const char **listed = name ? MEMO(&dump->build_id_of, const char *, name) : NULL;
    if (listed && !frame->build_id.size)
        frame->build_id = pool_span(*listed);
    struct span rest;
    uint64_t base = 0;
    /* In a program that is not position-independent, a sanitizer's offset is the address itself. */
    if (frame->has_address && frame->has_offset && frame->library.size &&
        frame->offset < frame->address)
        base = frame->address - frame->offset;
    else if (!span_split(span_after(buffer_span(&dump->pending.image), 1), "]@", &frame->build_id,
                         &rest) ||
             !span_take_address(&rest, &base))
        return;
    frame->mapping =
        sample_place_image(&dump->sample, reader, frame->library, frame->build_id, base);
}

/* Words that may be a frame cut inside its name, rather than a sentence that starts with "#1". */
static bool may_be_cut_frame(const struct reader *reader, struct span text) {
    return !span_contains(text, " ") || span_contains(text, "(") || span_contains(text, "::") ||
           span_starts(text, "0x") || reader->lines.unterminated;
}

static bool is_padded(const struct parsed_frame *frame) {
    size_t digits = frame->address_digits;
    return digits && (digits > 16 || !(frame->text.address >> (4 * digits - 4)));
}

/* Whether it is known to end too early. It then loses the part that may be wrong. */
static bool repair_cut(struct reader *reader, struct pending_frame *pending, bool is_last) {
    struct stack_dump *dump = reader->state;
    struct parsed_frame *parsed = &pending->parsed;
    bool ends_in_address = parsed->text.has_address &&
                           pending->text.size <= parsed->address_digits + strlen(": 0x") &&
                           !parsed->text.function.size;
    size_t digits = parsed->address_digits;
    bool is_short = (digits < dump->address_digits && (dump->pads_addresses || is_last)) ||
                    (is_padded(parsed) && digits > 1 && digits != 8 && digits != 16);
    if (ends_in_address && is_short) {
        parsed->text.has_address = false;
        return true;
    }
    struct frame_text placed = parsed->text;
    if (frame_text_set_position(&placed, buffer_span(&pending->position)))
        parsed->text = placed;
    else if (pending->position.size && reader->lines.unterminated && is_last)
        return true;
    if (parsed->has_doubtful_library && is_last && !dump->had_bare_library) {
        parsed->text.library.size = 0;
        return true;
    }
    struct span text = buffer_span(&pending->text);
    bool dangles =
        !parsed->has_arguments && (ends_in_dangling_word(text) || span_ends(text, " + 0x"));
    if (dangles)
        parsed->text.function.size = 0;
    return parsed->form == FRAME_OPEN || parsed->form == FRAME_NONE || dangles;
}

static void learn_style(struct stack_dump *dump, const struct parsed_frame *parsed) {
    dump->stack.has_full_frames |=
        is_full(parsed) || (parsed->dialect == DIALECT_GDB && parsed->text.library.size);
    dump->stack.has_arguments |= parsed->has_arguments;
    dump->had_bare_library |= parsed->has_arguments && parsed->text.library.size &&
                              span_contains(buffer_span(&dump->pending.text), ") at ");
    if (parsed->text.has_address) {
        dump->address_digits = parsed->address_digits;
        dump->pads_addresses = is_padded(parsed);
    }
}

static bool is_bare(const struct stack_dump *dump, bool is_last) {
    const struct parsed_frame *parsed = &dump->pending.parsed;
    switch (dump->dialect) {
    case DIALECT_LLDB:
        return false;
    case DIALECT_EU_STACK: /* which prints an address alone where it knows no more */
        return parsed->form == FRAME_BARE && (parsed->text.function.size || is_last);
    case DIALECT_GDB: /* and gfortran prints "???" there */
        return parsed->form == FRAME_BARE
                   ? !span_ends(buffer_span(&dump->pending.text), "???")
                   : parsed->text.line && !parsed->has_arguments && dump->stack.has_arguments;
    default:
        return parsed->form == FRAME_BARE;
    }
}

static bool add_known(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    const struct pending_frame *pending = &dump->pending;
    struct numbered_frame entry = {
        .level = pending->level, .line = pending->line, .frame = pending->known};
    struct frame_text position;
    if (frame_text_set_position(&position, buffer_span(&pending->position))) {
        struct frame frame = *pending->known;
        frame.file = tables_string(reader->tables, position.file);
        frame.line = position.line <= UINT32_MAX ? (uint32_t)position.line : 0;
        entry.frame = tables_frame(reader->tables, &frame);
    }
    return open_stack_add(&dump->stack, reader, entry, pending->indent);
}

bool dump_end_frame(struct reader *reader, bool is_excused) {
    struct stack_dump *dump = reader->state;
    struct pending_frame *pending = &dump->pending;
    struct parsed_frame *parsed = &pending->parsed;
    if (!pending->is_present)
        return true;
    pending->is_present = false;
    if (pending->known && !pending->image.size && !reader->lines.unterminated)
        return add_known(reader);
    if (pending->known)
        frame_parse(buffer_span(&pending->text), parsed);
    if (parsed->form == FRAME_NONE && !may_be_cut_frame(reader, buffer_span(&pending->text)))
        return true;
    if (!open_stack_takes(&dump->stack, pending->level, pending->indent))
        dump_end_stack(reader);
    bool is_last = reader->lines.unterminated &&
                   (pending->line == reader->lines.number || pending->position.size);
    bool is_cut = repair_cut(reader, pending, is_last);
    if (is_cut && span_ends(buffer_span(&pending->text), "="))
        reader_remark(
            reader, "mail",
            "a frame ends in \"=\"; if this is a mail in quoted-printable, decode it first");
    if (is_cut && !is_excused)
        report_cut_frame(reader, pending->level, is_last ? reader->lines.number : pending->line);
    if (!is_cut)
        learn_style(dump, parsed);
    place_frame(reader, &parsed->text);
    struct numbered_frame frame = {
        .level = pending->level,
        .line = pending->line,
        .frame = frame_text_intern(reader->tables, &parsed->text),
        .inlined =
            parsed->inlined.is_inlined ? frame_text_intern(reader->tables, &parsed->inlined) : NULL,
        .is_bare = !is_cut && is_bare(dump, is_last)};
    bool is_empty =
        !parsed->text.has_address && !parsed->text.function.size && !parsed->text.has_offset;
    bool added = (is_cut && is_last && is_empty) ||
                 open_stack_add(&dump->stack, reader, frame, pending->indent);
    dump->stack.is_partial |= is_cut && is_last;
    return added;
}
