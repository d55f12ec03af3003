/* Joins the lines that one frame is spread over. */
#include "readers/stacks/dump.h"
#include "readers/stacks/notices.h"

/* Each piece of a wrapped frame means parsing it again, so that work is bounded. */
enum { MAX_REPARSED_BYTES = 64 * MIB };

/* eu-stack's "[BUILD-ID]@0xBASE+0xOFFSET" */
static bool is_image(struct span line) {
    return span_starts(line, "[") && span_contains(line, "]@0x");
}

/* Its image or its position, which eu-stack puts below a frame. */
static bool is_eu_stacks_row(const struct pending_frame *pending, struct span line, size_t indent) {
    return (pending->known || pending->parsed.dialect == DIALECT_EU_STACK) &&
           (is_image(line) || (indent > pending->indent && !pending->position.size));
}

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
bool dump_frame_continues(const struct pending_frame *pending, struct span line, size_t indent) {
    struct span text = buffer_span(&pending->text);
    const struct parsed_frame *parsed = &pending->parsed;
    struct thread_header header;
    uint64_t level = 0;
    if (frame_take_level(&line, &level) || pending->work > MAX_REPARSED_BYTES ||
        span_starts(line, "Backtrace stopped") || console_take_prompt(&line) ||
        notice_thread_header(line, &header))
        return false;
    if (is_eu_stacks_row(pending, line, indent))
        return true;
    struct span after_word = line;
    span_take_word(&after_word);
    if (span_starts(after_word, "= ") && !span_contains(text, "{")) /* a local, from `bt full` */
        return false;
    if (pending->known || ends_in_dangling_word(text))
        return !pending->known;
    switch (parsed->form) {
    case FRAME_NONE:
    case FRAME_BARE:
        if (parsed->text.has_address && !span_contains(text, " "))
            return span_starts(line, "in ");
        return continues_name(text, line) ||
               (parsed->form == FRAME_BARE && starts_place(line, indent > pending->indent));
    case FRAME_OPEN:
        return continues_arguments(text, line, indent > pending->indent);
    default:
        return parsed->form == FRAME_NO_PLACE && starts_place(line, indent > pending->indent);
    }
}

bool dump_continue_frame(struct reader *reader, struct span line, size_t indent) {
    struct pending_frame *pending = &((struct stack_dump *)reader->state)->pending;
    if (is_eu_stacks_row(pending, line, indent)) {
        buffer_set(is_image(line) ? &pending->image : &pending->position, line);
        return true;
    }
    buffer_add_byte(&pending->text, ' ');
    buffer_add_span(&pending->text, line);
    pending->work += pending->text.size;
    frame_parse(buffer_span(&pending->text), &pending->parsed);
    if (reader->lines.unterminated)
        pending->line = reader->lines.number;
    return pending->parsed.form != FRAME_WHOLE || dump_end_frame(reader, false);
}
