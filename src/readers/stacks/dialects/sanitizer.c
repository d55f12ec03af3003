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

/* "==7==", or with log_exe_name "==program==7==". ThreadSanitizer has "(pid=7)" further on. */
static uint64_t take_pid(struct span *line) {
    uint64_t pid = UNKNOWN;
    struct span rest = *line;
    while (span_split(rest, "==", NULL, &rest)) {
        struct span after = rest;
        uint64_t number = 0;
        if (span_take_decimal(&after, &number) && span_take(&after, "==")) {
            *line = span_trim(after);
            return number;
        }
    }
    if (span_starts(*line, "WARNING: ") && span_split(*line, " (pid=", NULL, &rest))
        span_take_decimal(&rest, &pid);
    else if (span_split(*line, "==ERROR: ", NULL, &rest)) /* a person took the number out */
        *line = span_after(*line, line->size - rest.size - strlen("ERROR: "));
    return pid;
}

/* What ends the program: "SEGV", "heap-use-after-free". Empty for any other line. */
static struct span fatal_error(struct span line) {
    struct span tool;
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

/* "T1 (name)". The number is kept apart from those of a debugger that the program runs under. */
static bool parse_thread(struct span text, struct target_id *thread) {
    const uint64_t own_numbers = UINT64_C(0xffff) << 32;
    uint64_t number = 0;
    if (!span_starts(text, "main thread") &&
        !(span_take(&text, "T") && span_take_decimal(&text, &number)))
        return false;
    thread->number = own_numbers | (uint32_t)number;
    if (span_take(&text, " '"))
        span_split(text, "' (", &thread->name, &text);
    else if (span_take(&text, " (") && !span_starts(text, "tid=") &&
             !span_starts(text, "mutexes: "))
        span_split(text, ")", &thread->name, NULL);
    if (span_take(&text, "tid="))
        span_take_decimal(&text, &thread->tid);
    return true;
}

/* "READ of size 4 at 0x60 thread T1", "freed by thread T1 here:", "Thread T1 created by T0 here:"
 */
static bool take_thread(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct target_id created = NO_TARGET_ID;
    struct target_id thread = NO_TARGET_ID;
    struct span rest = line;
    if (!span_ends(line, ":") && !span_starts(line, "READ ") && !span_starts(line, "WRITE "))
        return false;
    if (span_split_last(line, " by ", NULL, &rest))
        span_take(&rest, "thread ");
    else if (!span_split_last(line, " thread ", NULL, &rest))
        return false;
    if (!parse_thread(rest, &thread))
        return false;
    dump_introduce_thread(reader, &sanitizer_dialect, &thread);
    if (span_take(&line, "Thread ") && parse_thread(line, &created))
        held_learn_thread(&dump->held, reader->batch, &created);
    return true;
}

static bool take_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct span message = line;
    uint64_t pid = take_pid(&message);
    struct span error = fatal_error(message);
    if (error.size || span_starts(message, "WARNING: ThreadSanitizer: ")) {
        if (dump->dialect == &sanitizer_dialect)
            dump_end_session(reader);
        dump_start_process(reader, &sanitizer_dialect, pid);
        if (!take_thread(reader, message))
            dump_introduce(reader, &sanitizer_dialect);
        if (error.size)
            dump_announce_crash(reader, &sanitizer_dialect, signal_for(error));
    } else if (span_is(line, "<empty stack>") || span_is(line, "[failed to restore the stack]")) {
        dump->follows_missing_stack = dump->crash.is_due = false;
        dump_miss_stack(reader);
    } else {
        return (dump->dialect == &sanitizer_dialect ||
                dump->introduction.dialect == &sanitizer_dialect) &&
               take_thread(reader, line);
    }
    return true;
}

static const struct dialect sanitizer_dialect = {
    .parse_frame = parse_frame,
    .take_notice = take_notice,
};

DIALECT_FORMAT(sanitizer, "sanitizer", "a sanitizer's report", "#");
