/* Joins the lines that one frame is spread over. */
#include "readers/stacks/dump.h"

/* Each piece of a wrapped frame means parsing it again, so that work is bounded. */
enum { MAX_REPARSED_BYTES = 64 * MIB };

static bool starts_place(struct span line, bool is_indented) {
    struct span word = span_take_word(&line);
    /* A sentence may start so too. */
    return (span_is(word, "at") || span_is(word, "from")) &&
           (is_indented || span_starts(line, "/") || span_contains(line, ":\\") ||
            !span_contains(line, " "));
}

bool ends_in_dangling_word(struct span text) {
    static const char *const words[] = {"at", "from", "in", "+", NULL};
    return span_split_last(text, " ", NULL, &text) && span_is_any(text, words);
}

static bool ends_arguments(struct span line) {
    return span_contains(line, ") at ") || span_contains(line, ") from ") ||
           span_ends(line, ") at") || span_ends(line, ") from") || span_ends(line, " ()");
}

static bool continues_name(struct span text, struct span line) {
    bool is_position = span_starts(line, "/") && !span_contains(line, " ");
    return (span_starts(line, "(") && !span_starts(line, "(More")) || span_starts(line, "<<<") ||
           span_ends(text, ",") || ends_arguments(line) || is_position;
}

static bool continues_arguments(struct span text, struct span line, bool is_indented) {
    bool is_unfinished = span_ends(text, ",") || span_ends(text, "(") || span_ends(line, ",") ||
                         span_ends(line, ")");
    return is_indented || span_starts(line, "}") || span_starts(line, ")") ||
           ends_arguments(line) || (is_unfinished && span_contains(line, "="));
}

/* GDB indents the rest of a frame. A mailer wraps at any blank, and does not. */
static bool continues_numbered(const struct pending_frame *pending, struct span line,
                               bool is_indented) {
    struct span text = buffer_span(&pending->text);
    const struct parsed_frame *parsed = &pending->parsed;
    struct span after_word = line;
    span_take_word(&after_word);
    if (span_starts(after_word, "= ") && !span_contains(text, "{")) /* a local, from `bt full` */
        return false;
    if (ends_in_dangling_word(text))
        return true;
    switch (parsed->form) {
    case FRAME_NONE:
    case FRAME_BARE:
        if (parsed->text.has_address && !span_contains(text, " "))
            return span_starts(line, "in ");
        return continues_name(text, line) ||
               (parsed->form == FRAME_BARE && starts_place(line, is_indented));
    case FRAME_OPEN:
        return continues_arguments(text, line, is_indented);
    default:
        return parsed->form == FRAME_NO_PLACE && starts_place(line, is_indented);
    }
}

static void join(struct stack_dump *dump, struct span line) {
    struct pending_frame *pending = &dump->pending;
    buffer_add_byte(&pending->text, ' ');
    size_t start = pending->text.size;
    buffer_add_span(&pending->text, line);
    markdown_undo(&pending->text, start, pending->is_escaped);
    pending->work += pending->text.size;
    dump_parse_pending(dump);
}

/* Where no level marks the next frame, a line is more of this one only if that makes it whole. */
static bool completes_line(struct stack_dump *dump, struct span line) {
    struct pending_frame *pending = &dump->pending;
    struct parsed_frame alone;
    size_t size = pending->text.size;
    frame_parse_by(pending->dialect->parse_line, line, &alone);
    if ((alone.form != FRAME_NONE && (alone.form != FRAME_WHOLE || alone.is_telling)) ||
        pending->parsed.form > FRAME_OPEN)
        return false;
    join(dump, line);
    if (pending->parsed.form == FRAME_WHOLE)
        return true;
    pending->text.size = size;
    dump_parse_pending(dump);
    return false;
}

bool dump_continue_frame(struct reader *reader, struct span line, size_t indent) {
    struct stack_dump *dump = reader->state;
    struct pending_frame *pending = &dump->pending;
    struct thread_header header;
    uint64_t level = 0;
    if (frame_take_level(&line, &level) || pending->work > MAX_REPARSED_BYTES ||
        span_starts(line, "Backtrace stopped") || console_take_prompt(&line) ||
        dialect_find_header(dump->dialects, line, &header))
        return false;
    if (pending->dialect->take_row && pending->dialect->take_row(pending, line, indent))
        return true;
    if (pending->is_whole_line)
        return completes_line(dump, line);
    if (pending->known || !continues_numbered(pending, line, indent > pending->indent))
        return false;
    join(dump, line);
    if (reader->lines.unterminated)
        pending->line = reader->lines.number;
    return true;
}
