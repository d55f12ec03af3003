/*
 * AddressSanitizer and its kin. ThreadSanitizer prints no address.
 *
 *     ==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60
 *         #1 0x10 in NAME FILE:LINE:COLUMN (MODULE+0xOFFSET) (BuildId: ID)
 */
#include "readers/formats.h"
#include "readers/gdb/arguments.h"
#include "readers/stacks/dump.h"

static const struct dialect sanitizer_dialect;

static void parse_frame(struct span text, struct parsed_frame *frame) {
    struct span name;
    struct span arguments;
    bool has_address = frame_take_address(&text, frame);
    if (!has_address && (!text.size || is_digit(text.data[0]) || text.data[0] == ':'))
        return;
    bool has_in = has_address && frame_take_in(&text);
    frame_take_tail(&text, &frame->text);
    if (arguments_find(text, &name, &arguments))
        return;
    bool has_module = frame_take_module(&text, &frame->text);
    if (has_address ? !has_in && text.size : !frame->text.has_offset)
        return;
    bool has_position = frame_take_position(&text, &frame->text);
    if (has_position && ends_in_dangling_word(text)) /* "at" or "from", as GDB has it */
        return;
    frame->form = has_module || has_position ? FRAME_WHOLE : FRAME_BARE;
    frame_set_rest_as_name(frame, text);
    frame->is_telling = frame->is_full =
        frame->form == FRAME_WHOLE && (has_in || !has_address || frame->text.build_id.size);
}

/* What ends the program: "SEGV", "heap-use-after-free". Empty for any other line. */
static struct span fatal_error(struct span line) {
    struct span tool;
    uint64_t pid = 0;
    if (span_take(&line, "==") && !(span_take_decimal(&line, &pid) && span_take(&line, "==")))
        span_split_last(line, "==", NULL, &line);
    span_take_blanks(&line);
    bool is_error = span_take(&line, "ERROR: ") || span_starts(line, "WARNING: MemorySanitizer");
    if (!is_error || !span_split(line, ": ", &tool, &line))
        return span_of("");
    span_take(&line, "MemorySanitizer: ");
    if (span_is(tool, "libFuzzer"))
        return span_starts(line, "deadly signal") ? span_of("deadly signal") : span_of("");
    if (span_is(tool, "LeakSanitizer") ||
        !(span_ends(tool, "Sanitizer") || span_is(tool, "WARNING")))
        return span_of("");
    if (span_take(&line, "attempting ") && span_starts(line, "free"))
        return span_of("bad-free");
    struct span error = span_take_word(&line);
    span_take_suffix(&error, ":");
    return error;
}

static struct span signal_for(struct span error) {
    static const char *const signals[] = {"SIGSEGV", "SIGABRT", "SIGBUS",
                                          "SIGFPE",  "SIGILL",  "SIGTRAP"};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (span_is(error, signals[i] + strlen("SIG")))
            return span_of(signals[i]);
    return error;
}

static bool take_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct span error = fatal_error(line);
    if (error.size) {
        dump_introduce(reader, &sanitizer_dialect);
        dump_announce_crash(reader, &sanitizer_dialect, signal_for(error));
    } else if (span_is(line, "<empty stack>") || span_is(line, "[failed to restore the stack]")) {
        dump->follows_missing_stack = dump->crash.is_due = false;
        dump_miss_stack(reader);
    } else {
        return false;
    }
    return true;
}

static const struct dialect sanitizer_dialect = {
    .parse_frame = parse_frame,
    .take_notice = take_notice,
};

DIALECT_FORMAT(sanitizer, "sanitizer", "a sanitizer's report", "#");
