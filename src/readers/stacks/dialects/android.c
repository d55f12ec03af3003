/*
 * Android's tombstones, `debuggerd -b`, and the Play Console, which may leave the numbers out.
 *
 *     pid: 6, tid: 7, name: worker  >>> app <<<
 *     #01 pc OFFSET  MODULE (offset IN-APK) (NAME+OFFSET) (BuildId: ID)
 */
#include "readers/stacks/dialects/android.h"

#include "readers/formats.h"
#include "readers/stacks/dump.h"
#include "readers/stacks/signals.h"

static const struct dialect tombstone_dialect;

static bool take_word_of_memory(struct span *text) {
    struct span word = span_take_word(text);
    uint64_t value = 0;
    return (word.size == 8 || word.size == 16) && span_to_hex(word, &value);
}

/* Under "stack:", each frame's memory starts with "#01  ADDRESS  VALUE". */
static bool is_memory(struct span text) {
    bool has_address = take_word_of_memory(&text);
    return has_address && take_word_of_memory(&text);
}

void android_parse_frame(struct span text, struct parsed_frame *frame) {
    struct span inside;
    struct span before_tag;
    if (!span_take(&text, "pc ")) {
        frame->is_telling = is_memory(text);
        frame->form = frame->is_telling ? FRAME_LOOKALIKE : FRAME_NONE;
        return;
    }
    struct span digits = span_take_word(&text);
    span_take(&digits, "0x");
    frame->text.has_offset = span_to_hex(digits, &frame->text.offset);
    if (!frame->text.has_offset)
        return;
    frame->text.has_offset = text.size || digits.size == 16; /* or it may be cut */
    if (span_ends(text, "]") && span_split_last(text, " [", &before_tag, &inside) &&
        span_contains(inside, "::") && !span_contains(inside, ")")) /* a crash reporter's */
        text = before_tag;
    frame_take_tail(&text, &frame->text);
    while (span_take_last_group(&text, &inside))
        if (!span_starts(inside, "offset ") && !span_is(inside, "deleted") &&
            !span_starts(inside, "BuildId: "))
            frame_set_name(&frame->text, inside);
    frame->form = !text.size || span_split(text, " (", &text, NULL) ? FRAME_OPEN : FRAME_WHOLE;
    frame->is_telling = frame->is_full = true;
    frame_set_library(&frame->text, text);
}

/* A row of registers may start with "pc" too, and has no path. */
static void parse_line(struct span line, struct parsed_frame *frame) {
    bool is_native = span_take(&line, "native: ");
    if (span_starts(line, "pc ") && (is_native || span_contains(line, " /")))
        android_parse_frame(line, frame);
}

/* The second is `"worker" sysTid=7`. */
static bool parse_header(struct span line, struct thread_header *header) {
    struct target_id *id = &header->id;
    if (span_take(&line, "\""))
        return span_split_last(line, "\" sysTid=", &id->name, &line) &&
               span_take_decimal(&line, &id->tid) && (!line.size || span_starts(line, " nice="));
    if (!span_take(&line, "pid: ") || !span_take_decimal(&line, &id->pid) ||
        !span_split(line, ", tid: ", NULL, &line) || !span_take_decimal(&line, &id->tid) ||
        !span_split(line, " >>> ", &line, NULL))
        return false;
    if (span_take(&line, ", name: "))
        id->name = span_trim(line);
    return true;
}

/* "signal 11 (SIGSEGV), code 1" follows the header, and the log has it before. Other signals only
 * ask for a dump. */
static bool take_notice(struct reader *reader, struct span line) {
    uint64_t number = 0;
    if (span_take(&line, "----- pid ") && span_take_decimal(&line, &number)) {
        dump_start_process(reader, &tombstone_dialect, number);
        return true;
    }
    if (!(span_take(&line, "signal ") || span_split(line, "Fatal signal ", NULL, &line)) ||
        !span_take_decimal(&line, &number) || !span_starts(line, " (SIG"))
        return false;
    struct span signal =
        span_starts(line, " (SIGTRAP)") ? span_of("SIGTRAP") : crash_signal_in(line);
    if (signal.size)
        dump_announce_crash(reader, &tombstone_dialect, signal);
    return true;
}

static const struct dialect tombstone_dialect = {
    .parse_frame = android_parse_frame,
    .parse_line = parse_line,
    .parse_header = parse_header,
    .header_starts = "p\"",
    .take_notice = take_notice,
    .is_androids = true,
};

DIALECT_FORMAT(tombstone, "tombstone", "Android's native stacks", "#", ">>> ", "pc ", "sysTid=");
