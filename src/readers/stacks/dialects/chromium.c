/*
 * Chromium, Electron, V8 and LLVM. A frame has a name or a module, so a name alone is whole.
 *
 *     Received signal 11 SEGV_MAPERR 000000000008
 *     #0 0x10 NAME [FILE:LINE:COLUMN]
 *     #1 0x20 (MODULE+0xOFFSET)
 */
#include "readers/formats.h"
#include "readers/stacks/dump.h"
#include "readers/stacks/signals.h"

static const struct dialect chromium_dialect;

static void parse_frame(struct span text, struct parsed_frame *frame) {
    struct span name;
    struct span position;
    if (!frame_take_address(&text, frame) || frame_take_in(&text))
        return;
    frame_take_tail(&text, &frame->text);
    struct frame_text placed = frame->text;
    frame->is_telling = span_is(text, "<unknown>");
    frame->is_bare_by_rule = true;
    frame->form = frame->is_telling ? FRAME_WHOLE : FRAME_BARE;
    if (span_split_last(text, " [", &name, &position) && span_take_suffix(&position, "]") &&
        frame_text_set_position(&placed, position)) {
        frame->text = placed;
        frame->form = FRAME_WHOLE;
        frame->is_telling = true;
        text = name;
    } else if (!span_contains(text, " + 0x") && frame_take_module(&text, &frame->text)) {
        frame->form = FRAME_WHOLE;
    }
    frame_set_rest_as_name(frame, text);
}

static bool take_notice(struct reader *reader, struct span line) {
    if (span_is(line, "[end of stack trace]")) {
        dump_end_stack(reader);
        return true;
    }
    bool has_signal = span_take(&line, "Received signal ") && line.size && is_digit(line.data[0]);
    if (!has_signal && !(span_starts(line, "[") && span_contains(line, ":FATAL:")) &&
        !span_starts(line, "# Fatal error in ") && !span_starts(line, "Stack dump without symbol "))
        return false;
    struct span signal = span_contains(line, " BUS_") ? span_of("SIGBUS") : crash_signal_in(line);
    dump_introduce(reader, &chromium_dialect);
    if (signal.size || !has_signal) /* a tool may have named the frames, in a layout of its own */
        dump_announce_crash(reader, NULL, has_signal ? signal : span_of(""));
    return true;
}

static const struct dialect chromium_dialect = {
    .parse_frame = parse_frame,
    .take_notice = take_notice,
};

DIALECT_FORMAT(chromium, "chromium", "Chromium's stack traces", "#");
