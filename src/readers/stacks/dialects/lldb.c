/*
 * lldb.
 *
 *     * thread #1, name = 'main', stop reason = signal SIGSEGV
 *         frame #1: 0x10 MODULE`NAME(ARGUMENTS) + OFFSET at FILE:LINE:COLUMN [opt]
 */
#include "readers/formats.h"
#include "readers/stacks/dump.h"
#include "readers/stacks/signals.h"

static const struct dialect lldb_dialect;

/* Where the arguments start, or the end. Without debug information, there is only a signature. */
static size_t find_arguments(struct span text, bool has_position) {
    for (struct span rest = text; span_split(rest, "(", NULL, &rest);) {
        size_t length = 0;
        while (length < rest.size && !strchr("= ,()<>*&:", rest.data[length]))
            length++;
        if (span_starts(span_after(rest, length), "=") ||
            (has_position && (span_is(rest, ")") || span_is(rest, ") const"))))
            return text.size - rest.size - 1;
    }
    return text.size;
}

/* Of "RETURN-TYPE NAME(SIGNATURE)", found from its end. Empty if that is not balanced. */
static struct span name_before_signature(struct span text) {
    size_t end = 0;
    size_t depth = 0;
    span_take_suffix(&text, " const");
    for (size_t at = span_ends(text, ")") ? text.size : 0; at--;) {
        char c = text.data[at];
        if (c == ' ' && !depth)
            return span_after(span_first(text, end), at + 1);
        depth += c == ')' || (end && c == '>');
        depth -= depth && (c == '(' || (end && c == '<'));
        end = !end && !depth ? at : end;
    }
    return span_of("");
}

/* lldb puts the arguments into the first parentheses that it finds, which may be the wrong ones. */
static struct span name_of(struct span text, size_t arguments) {
    struct span name = span_first(text, arguments);
    if (arguments == text.size)
        return name;
    if (!name.size || span_ends(name, "decltype"))
        return name_before_signature(text);
    return span_ends(name, "::operator") || span_is(name, "operator")
               ? span_first(text, arguments + 1)
               : name;
}

static void parse_function(struct span text, struct parsed_frame *frame, bool has_position) {
    span_split_last(text, " [inlined] ", NULL, &text); /* after the function that it is in */
    size_t arguments = find_arguments(text, has_position);
    struct span name = name_of(text, arguments);
    if (!has_position && (arguments < text.size || frame_has_open_group(text)))
        frame->form = FRAME_OPEN;
    frame->text.lacks_parenthesis = span_ends(name, "operator(");
    if (frame->text.lacks_parenthesis || !frame_has_open_group(name))
        frame_set_name(&frame->text, name);
}

/* A row in a list of threads has a comma where a frame has its colon. */
static void parse_frame(struct span text, struct parsed_frame *frame) {
    static const char *const tags[] = {" [artificial]", " [inlined]", " [opt]", " [inlined]", NULL};
    struct span name;
    struct span place;
    uint64_t offset = 0;
    if (!span_take(&text, ":") && !span_take(&text, ","))
        return;
    span_take_blanks(&text);
    if (!frame_take_address(&text, frame) && !span_contains(text, "`"))
        return;
    frame->form = text.size ? FRAME_WHOLE : FRAME_BARE;
    frame->is_telling = frame->is_bare_by_rule = true;
    for (const char *const *tag = tags; *tag; tag++)
        span_take_suffix(&text, *tag);
    bool has_position = span_split_last(text, " at ", &name, &place) && !span_contains(place, ")");
    if (has_position && !frame_text_set_position(&frame->text, place)) {
        frame->text.file.size = 0;
        frame->form = FRAME_OPEN;
    }
    text = has_position ? name : text;
    frame->ends_in_name = !frame_take_offset(&text, &offset) && !has_position;
    if (span_split(text, "`", &frame->text.library, &text))
        parse_function(text, frame, has_position);
    else
        frame->text.library = text;
}

static void parse_stop_reason(struct span reason, struct thread_header *header) {
    struct span exception = reason;
    header->signal = span_starts(reason, "EXC_BAD_") || span_starts(reason, "EXC_ARITHMETIC")
                         ? span_take_word(&exception)
                     : span_take(&reason, "signal ") || span_starts(reason, "SIG")
                         ? crash_signal_in(span_take_word(&reason))
                         : span_of("");
    header->has_crashed = header->signal.size;
}

/* `thread list`, and older versions before a backtrace, have `thread #1: tid = 96, FRAME, ...` */
static bool parse_header(struct span line, struct thread_header *header) {
    static const char *const fields[] = {
        ", stop reason = ", ", activity = ", ", queue = ", ", name = "};
    struct span rest;
    header->is_selected = frame_take_star(&line);
    if (!span_take(&line, "thread ") || !frame_take_hash(&line) ||
        !span_take_decimal(&line, &header->id.number) ||
        (line.size && !span_starts(line, ",") && !span_starts(line, ": tid")))
        return false;
    header->may_lack_stack = span_starts(line, ":");
    if (span_split(line, ", stop reason = ", NULL, &rest))
        parse_stop_reason(rest, header);
    if (span_split(line, ", name = '", NULL, &rest) &&
        !span_split(rest, "', ", &header->id.name, NULL))
        span_split_last(rest, "'", &header->id.name, NULL);
    if (!span_split(line, "tid = ", NULL, &rest) ||
        !(span_take_address(&rest, &header->id.tid) || span_take_decimal(&rest, &header->id.tid)))
        return true;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        span_split(rest, fields[i], &rest, NULL);
    if (header->may_lack_stack && span_starts(rest, ", 0x"))
        header->listed_frame = rest;
    return true;
}

static bool take_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    uint64_t pid = 0;
    if (span_starts(line, "Core file ")) {
        dump->announcement = ANNOUNCED_FRAME;
        return true;
    }
    if (!span_take(&line, "Process ") || !span_take_decimal(&line, &pid) ||
        !(span_is(line, " stopped") || span_starts(line, " launched")))
        return false;
    if (dump->process.dialect == &lldb_dialect && dump->process.pid != pid)
        dump_end_session(reader);
    bool is_same_stop = dump->process.dialect == &lldb_dialect && dump->process.pid == pid;
    if (is_same_stop)
        dump_end_stack(reader);
    else
        dump_start_process(reader, &lldb_dialect, pid);
    if (span_is(line, " stopped"))
        dump->announcement = ANNOUNCED_FRAME;
    return true;
}

static const struct dialect lldb_dialect = {
    .parse_frame = parse_frame,
    .parse_header = parse_header,
    .header_starts = "t*+-\\",
    .take_notice = take_notice,
    .is_debugger = true,
    .shows_each_thread = true,
    .skips_levels = true,
};

DIALECT_FORMAT(lldb, "lldb", "lldb backtraces", "#");
