#include "cli/annotate.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/text.h"
#include "cli/address_finder.h"

enum { LONGEST_HELD_LINE = 64 * KIB };

static void add_name(struct buffer *out, const char *name, uint64_t offset) {
    buffer_add_text(out, " <");
    text_add_printable(out, span_of(name));
    if (offset)
        buffer_printf(out, "+%#" PRIx64, offset);
}

static void add_position(struct buffer *out, const tracemill_frame *frame) {
    if (!frame->file || frame->line == UNKNOWN)
        return;
    buffer_add_text(out, " at ");
    text_add_printable(out, span_of(frame->file));
    buffer_printf(out, ":%" PRIu64, frame->line);
}

static void add_inlined(struct buffer *out, tracemill_symbols *symbols) {
    size_t count = 0;
    while (tracemill_resolved_at(symbols, count)->inlined)
        count++;
    while (count--) {
        const tracemill_frame *frame = tracemill_resolved_at(symbols, count);
        buffer_add_text(out, ", in ");
        text_add_printable(out, span_of(frame->function ? frame->function : "??"));
        add_position(out, frame);
    }
}

static void add_variable(struct session *session, uint64_t address) {
    struct variable_location found = resolver_find_variable(&session->symbols->resolver, address);
    if (!found.variable)
        return;
    session->notes.size = 0;
    demangle(&session->notes, span_of(found.variable->name));
    add_name(&session->output.pending, buffer_text(&session->notes), found.offset);
    buffer_add_byte(&session->output.pending, '>');
}

static bool annotate_address(struct session *session, struct found_address address) {
    struct buffer *out = &session->output.pending;
    const tracemill_frame *frame =
        tracemill_resolve(session->symbols, address.value, &session->error);
    if (frame && frame->function) {
        add_name(out, frame->function, frame->function_offset);
        add_position(out, frame);
        if (session->options.lines)
            add_inlined(out, session->symbols);
        buffer_add_byte(out, '>');
    } else if (frame && !address.must_be_code) {
        add_variable(session, address.value);
    }
    return frame;
}

static bool annotate_line(struct session *session, struct span line) {
    struct buffer *out = &session->output.pending;
    struct address_finder finder = {.rest = line};
    for (struct found_address address; address_find_next(&finder, &address); line = finder.rest) {
        buffer_add_span(out, span_first(line, line.size - finder.rest.size));
        if (!annotate_address(session, address))
            return false;
    }
    buffer_add_span(out, line);
    return output_drain(&session->output, &session->error);
}

/* With its ending; 0 if it is unfinished. An endless one is taken in parts, between two words. */
static size_t line_size(struct span text) {
    size_t size = MIN(text.size, LONGEST_HELD_LINE);
    for (size_t i = 0; i < size; i++)
        if (text.data[i] == '\n' || text.data[i] == '\r')
            return i + 1;
    if (size < LONGEST_HELD_LINE)
        return 0;
    while (size && (is_digit(text.data[size - 1]) || is_letter(text.data[size - 1])))
        size--;
    return size ? size : LONGEST_HELD_LINE;
}

/* All whole lines go out before it waits for more. */
static bool annotate_input(struct session *session, struct input *input) {
    for (size_t held = 0;;) {
        struct span text = input_at_hand(input, held + 1);
        if (text.size <= held)
            return annotate_line(session, text) && input_check(input, &session->error);
        for (size_t size; (size = line_size(text)); text = span_after(text, size)) {
            if (!annotate_line(session, span_first(text, size)))
                return false;
            input_consume(input, size);
        }
        held = text.size;
        if (!output_flush(&session->output, &session->error))
            return false;
    }
}

bool annotate_file(struct session *session, const char *path) {
    if (output_is_input("-", path))
        return fail(&session->error, TRACEMILL_USAGE, "%s: is also the output; choose another",
                    input_name(path));
    struct input *input = input_open(path, &session->error);
    bool is_copied = input && annotate_input(session, input);
    input_close(input);
    return is_copied;
}
