/*
 * eu-stack. Its options move the position to a row of its own, and add a row for the image.
 *
 *     TID 7:
 *     #1  0x10 NAME - MODULE FILE:LINE:COLUMN
 */
#include "readers/formats.h"
#include "readers/stacks/dump.h"

static const struct dialect eu_stack_dialect;

static void parse_frame(struct span text, struct parsed_frame *frame) {
    struct span name;
    struct span place;
    if (!frame_take_address(&text, frame) || frame_take_in(&text))
        return;
    if (span_is(text, "- 1") || span_starts(text, "- 1 ")) /* from --activation */
        text = span_after(text, strlen("- 1"));
    frame_take_tail(&text, &frame->text);
    frame->form = FRAME_WHOLE;
    if (frame_split_at(text, " at ", &name, &place)) {
        frame_set_place(frame, place);
        text = name;
    } else if (!frame_take_position(&text, &frame->text)) {
        frame->form = FRAME_BARE;
    }
    if (frame_split_at(text, " - ", &name, &place)) {
        frame_set_library(&frame->text, span_trim(place));
        frame->form = FRAME_WHOLE;
        text = name;
    }
    frame_set_rest_as_name(frame, text);
    frame->is_telling = frame->is_full = frame->text.library.size && frame->form == FRAME_WHOLE;
    frame->is_bare_by_rule = !frame->text.function.size;
}

static bool take_row(struct pending_frame *frame, struct span line, size_t indent) {
    bool is_image = span_starts(line, "[") && span_contains(line, "]@0x");
    if (!is_image && (indent <= frame->indent || frame->position.size))
        return false;
    if (!is_image && !span_take(&line, "at ") && frame->parsed.form == FRAME_OPEN && !frame->known)
        return false;
    buffer_set(is_image ? &frame->image : &frame->position, line);
    return true;
}

static bool parse_header(struct span line, struct thread_header *header) {
    return span_take(&line, "TID ") && header_parse_tid(line, header);
}

/* Its error about a thread, which may have had some frames or none. */
static bool take_error(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct thread failed = {.pid = dump->process.dialect ? dump->process.pid : UNKNOWN};
    if (!span_split(line, "stack: ", NULL, &line) ||
        !(span_starts(line, "dwfl_") || span_starts(line, "tid ")) ||
        !span_split(line, "tid ", NULL, &line) || !span_take_decimal(&line, &failed.tid))
        return false;
    if (dump->introduction.header_line && dump->introduction.thread.tid == failed.tid)
        dump->stack.is_partial = true;
    else if (!span_contains(line, " at 0x") && !span_contains(line, "max number"))
        reader_miss_sample(reader, reader->lines.number, &failed,
                           "eu-stack could not read the thread");
    return true;
}

static bool take_notice(struct reader *reader, struct span line) {
    uint64_t pid = 0;
    if (!span_take(&line, "PID ") || !span_take_decimal(&line, &pid))
        return take_error(reader, line);
    dump_start_process(reader, &eu_stack_dialect, pid);
    return true;
}

static const struct dialect eu_stack_dialect = {
    .parse_frame = parse_frame,
    .take_row = take_row,
    .parse_header = parse_header,
    .take_notice = take_notice,
};

DIALECT_FORMAT(eu_stack, "eu-stack", "eu-stack output", "#", "TID ");
