#include "io/lines.h"

#include <inttypes.h>

#include "base/limits.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define ESCAPE '\x1b'

/* The length of the terminal escape sequence that the text starts with. */
static size_t escape_length(struct span text) {
    size_t at = 2;
    if (span_starts(text, "\x1b[")) {
        while (at < text.size && text.data[at] >= 0x20 && text.data[at] < 0x40)
            at++;
        return at + 1;
    }
    if (span_starts(text, "\x1b]")) { /* a title or a link, up to BEL or ESC \ */
        while (at < text.size && text.data[at] != '\a' && text.data[at - 1] != ESCAPE)
            at++;
        return at + 1;
    }
    return span_starts(text, "\x1b(") ? 3 : 1;
}

/* Drops escape sequences, and makes spaces of the no-break ones that a web page or a mail has. */
static struct span plain_copy(struct span line, struct buffer *scratch) {
    scratch->size = 0;
    while (line.size) {
        if (line.data[0] == ESCAPE) {
            line = span_after(line, escape_length(line));
        } else if (span_take(&line, NO_BREAK_SPACE)) {
            buffer_add_byte(scratch, ' ');
        } else {
            buffer_add_byte(scratch, (uint8_t)line.data[0]);
            line = span_after(line, 1);
        }
    }
    return buffer_span(scratch);
}

static struct span tidy(struct span line, struct buffer *scratch) {
    span_take(&line, BYTE_ORDER_MARK); /* files joined with cat have one at each seam */
    if (memchr(line.data, ESCAPE, line.size) ||
        memchr(line.data, (uint8_t)NO_BREAK_SPACE[0], line.size))
        line = plain_copy(line, scratch);
    return lines_trim_end(line);
}

/* Where the first line ends. The text may be one long line, or have only CRs, so it is cut up. */
static size_t line_length(struct span text) {
    enum { STRIDE = 512 };
    size_t length = 0;
    for (bool ended = false; !ended && length < text.size;) {
        struct span part = span_first(span_after(text, length), STRIDE);
        const char *feed = memchr(part.data, '\n', part.size);
        const char *end = memchr(part.data, '\r', feed ? (size_t)(feed - part.data) : part.size);
        end = end ? end : feed;
        ended = end;
        length += ended ? (size_t)(end - part.data) : part.size;
    }
    return length;
}

/* LF, CR LF, the CR CR LF of a file converted twice, or a lone CR. */
static size_t ending_length(struct span rest) {
    if (span_starts(rest, "\r\r\n"))
        return 3;
    return span_starts(rest, "\r\n") ? 2 : MIN(rest.size, 1);
}

static bool may_continue(struct span ending) {
    return !ending.size || span_is(ending, "\r") || span_is(ending, "\r\r");
}

bool lines_take(struct span *text, struct buffer *scratch, struct span *line) {
    if (!text->size)
        return false;
    size_t length = line_length(*text);
    *line = tidy(span_first(*text, length), scratch);
    *text = span_after(*text, length + ending_length(span_after(*text, length)));
    return true;
}

static bool refuse_long_line(struct lines *lines) {
    struct input *input = lines->input;
    input->ended = true;
    input->start = input->end;
    return fail(&input->failure, TRACEMILL_LIMIT,
                "%s: line %" PRIu64 ": longer than the limit of %d MiB; is this a text file?",
                input->name, lines->number + 1, MAX_LINE_BYTES / MIB);
}

size_t lines_plain_length(struct span text) {
    const char special[] = {'\r', ESCAPE, NO_BREAK_SPACE[0], BYTE_ORDER_MARK[0]};
    for (size_t i = 0; i < COUNT_OF(special); i++) {
        const char *found = memchr(text.data, special[i], text.size);
        text.size = found ? (size_t)(found - text.data) : text.size;
    }
    return text.size;
}

/* Most text is plain for long stretches, so one search serves many lines. */
static bool take_plain_line(struct lines *lines, struct span text, struct span *line) {
    enum { STRETCH = 8 * KIB };
    uint64_t offset = input_offset(lines->input);
    if (offset >= lines->searched_to) {
        lines->plain_to = offset + lines_plain_length(span_first(text, STRETCH));
        lines->searched_to = offset + MIN(text.size, STRETCH);
    }
    const char *feed = offset < lines->plain_to
                           ? memchr(text.data, '\n', MIN(text.size, lines->plain_to - offset))
                           : NULL;
    if (!feed)
        return false;
    size_t length = (size_t)(feed - text.data);
    lines_pass_plain(lines, length);
    *line = lines_trim_end(span_first(text, length));
    return true;
}

bool lines_next(struct lines *lines, struct span *line) {
    struct span text = input_at_hand(lines->input, 1);
    if (take_plain_line(lines, text, line))
        return true;
    size_t length = line_length(text);
    /* Waits for no more than it must, since the input may be a person typing. */
    while (length <= MAX_LINE_BYTES && !lines->input->ended &&
           may_continue(span_after(text, length))) {
        text = input_at_hand(lines->input, text.size + 1);
        length += line_length(span_after(text, length));
    }
    if (length > MAX_LINE_BYTES)
        return refuse_long_line(lines);
    if (!text.size)
        return false;
    size_t ending = ending_length(span_after(text, length));
    input_consume(lines->input, length + ending);

    /* Where lines end in LF, editors do not count the lone CR of a progress bar as a line. */
    bool line_feed = ending && text.data[length + ending - 1] == '\n';
    lines->number += !lines->continues;
    lines->continues = lines->seen_line_feed && !line_feed;
    lines->seen_line_feed |= line_feed;
    lines->unterminated = !ending;
    *line = tidy(span_first(text, length), &lines->cleaned);
    return true;
}

void lines_free(struct lines *lines) {
    buffer_free(&lines->cleaned);
}
