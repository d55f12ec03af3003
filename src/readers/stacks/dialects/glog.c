/*
 * Google's logging library, and Abseil, which has the size of each frame before its name.
 *
 *     *** SIGSEGV (@0x8) received by PID 6 (TID 0x7f10) from PID 8; stack trace: ***
 *         @     0x10 NAME
 *         @     0x20         48  NAME
 */
#include "readers/formats.h"
#include "readers/stacks/dump.h"
#include "readers/stacks/signals.h"

static const struct dialect glog_dialect;

#define NO_NAME "(unknown)"

static void parse_line(struct span line, struct parsed_frame *frame) {
    enum { FEWEST_DIGITS_ALONE = 12 };
    uint64_t frame_bytes = 0;
    if (!span_take(&line, "@") || !span_take_blanks(&line))
        return;
    if (span_take(&line, "(nil)"))
        frame->text.has_address = true;
    else if (!frame_take_address(&line, frame))
        return;
    line = span_trim(line);
    frame->form = FRAME_WHOLE;
    frame->is_telling = line.size || frame->address_digits >= FEWEST_DIGITS_ALONE;
    if (span_take_decimal(&line, &frame_bytes) || span_take(&line, NO_NAME))
        span_take_blanks(&line);
    if (!span_is(line, NO_NAME))
        frame_set_rest_as_name(frame, line);
}

static bool starts_line_frame(struct span line) {
    return span_starts(line, "@");
}

static bool take_signal(struct reader *reader, struct span line) {
    struct span rest;
    struct target_id thread = NO_TARGET_ID;
    if (!span_take(&line, "*** ") || !span_starts(line, "SIG") ||
        !span_split(line, " received ", NULL, &rest))
        return false;
    if (span_take(&rest, "by PID "))
        span_take_decimal(&rest, &thread.pid);
    dump_introduce_thread(reader, &glog_dialect, &thread);
    struct span signal = crash_signal_in(span_take_word(&line));
    if (signal.size)
        dump_announce_crash(reader, &glog_dialect, signal);
    return true;
}

/* glog has the program counter before its message, and in the stack again. Abseil has it first. */
static bool take_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    if (span_is(line, "*** Check failure stack trace: ***")) {
        if (dump->crash.is_due && dump->introduction.dialect == &glog_dialect)
            reader_report(reader, at_bad_line(reader),
                          "a second thread fails before the first has printed its stack, so "
                          "their frames may be mixed");
        dump_introduce(reader, &glog_dialect);
        dump_announce_crash(reader, &glog_dialect, span_of(""));
    } else if (span_starts(line, "*** Aborted at ")) {
        dump_end_stack(reader);
    } else if (span_starts(line, "@ ... and at least ")) {
        dump->stack.is_partial = true;
    } else if (span_starts(line, "PC: @ ")) {
        if (dump->introduction.dialect == &glog_dialect && !dump->stack.frames.count)
            reader->rest_of_line = span_after(line, strlen("PC: "));
    } else {
        return take_signal(reader, line);
    }
    return true;
}

static enum score score_notice(struct span line) {
    return span_starts(line, "PC: @ ") && span_contains(line, " 0x") ? SCORE_CERTAIN : SCORE_NONE;
}

static const struct dialect glog_dialect = {
    .parse_line = parse_line,
    .starts_line_frame = starts_line_frame,
    .take_notice = take_notice,
    .score_notice = score_notice,
};

DIALECT_FORMAT(glog, "glog", "stack traces of glog and Abseil", "@ ");
