/*
 * Crash reports of macOS and iOS, and the backtraces that programs print there.
 *
 *     Thread 0 Crashed:: NAME  Dispatch queue: QUEUE
 *     1   MODULE   0x10 NAME + OFFSET (FILE:LINE)
 *     2   MODULE   0x20 0xBASE + OFFSET
 */
#include "readers/formats.h"
#include "readers/stacks/dump.h"

static const struct dialect apple_dialect;

#define NULL_ADDRESS "0000000000" /* as printf() writes it, with no "0x" */

/* Its name may have blanks. What a logger puts before the frame has numbers or punctuation too. */
static bool take_module(struct span *line, struct frame_text *frame) {
    struct span rest = *line;
    size_t length = 0;
    uint64_t number = 0;
    while (rest.size &&
           (!length || !(span_starts(rest, "0x") || span_starts(rest, NULL_ADDRESS)))) {
        struct span word = span_take_word(&rest);
        if (span_to_decimal(word, &number) || span_starts(word, "0x"))
            return false;
        for (size_t i = 0; i < word.size; i++)
            if (strchr(":[]|<>=#,;", word.data[i]))
                return false;
        length = line->size - rest.size;
    }
    frame_set_library(frame, span_trim(span_first(*line, length)));
    *line = rest;
    return length;
}

static bool take_address(struct span *line, struct parsed_frame *frame) {
    if (!span_starts(*line, NULL_ADDRESS))
        return frame_take_address(line, frame);
    frame->address_digits = span_take_word(line).size;
    return frame->text.has_address = true;
}

static void parse_line(struct span line, struct parsed_frame *frame) {
    enum { FEWEST_DIGITS = 4 };
    struct frame_text *text = &frame->text;
    struct span position;
    struct span comment;
    uint64_t base = 0;
    uint64_t offset = 0;
    if (!span_take_decimal(&line, &frame->level) || !span_take_blanks(&line) ||
        !take_module(&line, text) || !take_address(&line, frame) ||
        (frame->address_digits < FEWEST_DIGITS && text->library.size))
        return;
    span_take_suffix(&line, " [inlined]");
    if (span_split(line, "// ", &line, &comment)) /* in which some reporters name the frame */
        frame_set_name(text, comment);
    line = span_trim(line);
    struct span rest = line;
    struct frame_text placed = *text;
    if (span_take_last_group(&rest, &position) && frame_text_set_position(&placed, position)) {
        *text = placed;
        line = rest;
    }
    bool has_offset = span_contains(line, " + ") && frame_take_offset(&line, &offset);
    frame->is_telling = frame->is_full = has_offset;
    frame->form =
        has_offset || text->file.size || span_is(line, "???") || span_is(line, "(Missing)")
            ? FRAME_WHOLE
            : FRAME_BARE;
    if (span_to_address(line, &base) || span_is(line, "0") || span_equal(line, text->library)) {
        text->offset = offset;
        text->has_offset = has_offset && (!base || base + offset == text->address);
    } else if (!text->function.size) {
        frame_set_rest_as_name(frame, line);
    }
}

static bool starts_line_frame(struct span line) {
    uint64_t level = 0;
    return span_take_decimal(&line, &level) && (!line.size || span_starts(line, " "));
}

/* What follows "::" or "name:". A queue is no thread's name. */
static struct span thread_name(struct span text) {
    span_split(text, "Dispatch queue:", &text, NULL);
    return span_trim(text);
}

/* iOS names a thread on a line of its own, which the same thread's header follows. */
static bool parse_header(struct span line, struct thread_header *header) {
    if (!span_take(&line, "Thread ") || !span_take_decimal(&line, &header->id.tid))
        return false;
    header->has_crashed = span_take(&line, " Crashed");
    header->is_common = !header->has_crashed && !span_starts(line, "::");
    header->is_preface = span_take(&line, " name:");
    if (!header->is_preface && !span_take(&line, "::") && !span_take(&line, ":  "))
        return span_is(line, ":") || (span_take(&line, ":") && !thread_name(line).size);
    header->id.name = thread_name(line);
    header->may_lack_stack = header->is_preface;
    return true;
}

static bool take_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct span inside;
    uint64_t pid = 0;
    if (span_take(&line, "Exception Type:")) { /* "EXC_BAD_ACCESS (SIGSEGV)" */
        line = span_trim(line);
        buffer_set(&dump->crash.signal, span_take_last_group(&line, &inside) ? inside : line);
    } else if (span_starts(line, "Process:") && span_split_last(line, " [", NULL, &line) &&
               span_take_decimal(&line, &pid)) {
        dump_start_process(reader, &apple_dialect, pid);
    } else if (span_starts(line, "Binary Images:") || span_contains(line, " crashed with ")) {
        dump_end_stack(reader);
    } else {
        return false;
    }
    return true;
}

static const struct dialect apple_dialect = {
    .parse_line = parse_line,
    .starts_line_frame = starts_line_frame,
    .parse_header = parse_header,
    .header_starts = "T",
    .take_notice = take_notice,
    .is_of_backtrace = true,
};

DIALECT_FORMAT(apple, "apple", "a crash report of macOS or iOS", "0x", "Thread ");
