/*
 * Intel Fortran's runtime. It cuts the names in its table to the width of their columns.
 *
 *     forrtl: severe (174): SIGSEGV, segmentation fault occurred
 *     Image              PC                Routine            Line        Source
 *     MODULE             0000000000401240  NAME                       14  FILE
 */
#include "readers/formats.h"
#include "readers/stacks/dump.h"
#include "readers/stacks/signals.h"

static const struct dialect forrtl_dialect;

#define NOT_KNOWN "Unknown"

static struct span take_column(struct span *line) {
    struct span word = span_take_word(line);
    return span_is(word, NOT_KNOWN) ? span_of("") : word;
}

static void parse_line(struct span line, struct parsed_frame *frame) {
    struct frame_text text = {.library = take_column(&line), .has_address = true};
    struct span address = span_take_word(&line);
    if ((address.size != 8 && address.size != 16) || !span_to_hex(address, &text.address) ||
        !frame_may_be_path(text.library))
        return;
    text.function = take_column(&line);
    struct span number = span_take_word(&line);
    if (!line.size || !(span_is(number, NOT_KNOWN) || span_to_decimal(number, &text.line)))
        return;
    text.file = take_column(&line);
    if (line.size || (text.file.size && !span_contains(text.file, ".") && !text.line) ||
        (text.function.size && is_digit(text.function.data[0])))
        return;
    frame->text = text;
    frame->is_telling = span_is(number, NOT_KNOWN);
    frame->form = frame->is_telling || span_contains(text.file, ".") ? FRAME_WHOLE : FRAME_OPEN;
}

static bool starts_line_frame(struct span line) {
    span_take_word(&line);
    return span_starts(line, "0");
}

static bool is_heading(struct span line) {
    return span_starts(line, "Image ") && span_contains(line, " Routine ") &&
           span_ends(line, " Source");
}

static bool take_notice(struct reader *reader, struct span line) {
    if (is_heading(line))
        dump_introduce(reader, &forrtl_dialect);
    else if (span_starts(line, "forrtl: severe ") ||
             (span_starts(line, "forrtl: error ") && !span_contains(line, "(SIGTERM)") &&
              !span_contains(line, "(SIGINT)")))
        dump_announce_crash(reader, &forrtl_dialect, crash_signal_in(line));
    else
        return false;
    return true;
}

static enum score score_notice(struct span line) {
    return is_heading(line) ? SCORE_CERTAIN : SCORE_NONE;
}

static const struct dialect forrtl_dialect = {
    .parse_line = parse_line,
    .starts_line_frame = starts_line_frame,
    .take_notice = take_notice,
    .score_notice = score_notice,
    .needs_introduction = true,
};

DIALECT_FORMAT(forrtl, "forrtl", "Intel Fortran's tracebacks", " Unknown", " Routine ");
