#include "io/lines.h"

#include <inttypes.h>

#include "base/limits.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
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

static struct span without_escapes(struct span line, struct buffer *scratch) {
    scratch->size = 0;
    struct span plain;
    while (span_split(line, "\x1b", &plain, NULL)) {
        buffer_add_span(scratch, plain);
        line = span_after(line, plain.size);
        line = span_after(line, escape_length(line));
    }
    buffer_add_span(scratch, line);
    return buffer_span(scratch);
}

static struct span tidy(struct span line, bool has_escapes, struct buffer *scratch) {
    span_take(&line, BYTE_ORDER_MARK); /* files joined with cat have one at each seam */
    if (has_escapes)
        line = without_escapes(line, scratch);
    /* Ctrl-Z is the end-of-file mark of DOS. */
    while (line.size && (is_blank(line.data[line.size - 1]) || line.data[line.size - 1] == '\x1a'))
        line.size--;
    return line;
}

/* Where the first line ends. The text may be one long line, or have only CRs, so it is cut up. */
static size_t line_length(struct span text, bool *has_escapes) {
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
    *has_escapes = memchr(text.data, ESCAPE, length);
    return length;
}

/* LF, CR LF, the CR CR LF of a file converted twice, or a lone CR. */
static size_t ending_length(struct span rest) {
    if (span_starts(rest, "\r\r\n"))
        return 3;
    return span_starts(rest, "\r\n") ? 2 : MIN(rest.size, 1);
}

bool lines_take(struct span *text, struct buffer *scratch, struct span *line) {
    if (!text->size)
        return false;
    bool has_escapes = false;
    size_t length = line_length(*text, &has_escapes);
    *line = tidy(span_first(*text, length), has_escapes, scratch);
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

bool lines_next(struct lines *lines, struct span *line) {
    enum { LONGEST_ENDING = 3 };
    bool has_escapes = false;
    struct span text;
    size_t length = 0;
    for (size_t wanted = 4 * KIB;; wanted = MIN(4 * wanted, MAX_LINE_BYTES + LONGEST_ENDING)) {
        text = input_peek(lines->input, wanted);
        length = line_length(text, &has_escapes);
        if (length > MAX_LINE_BYTES)
            return refuse_long_line(lines);
        if (length + LONGEST_ENDING <= text.size || text.size < wanted)
            break;
    }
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
    *line = tidy(span_first(text, length), has_escapes, &lines->cleaned);
    return true;
}

void lines_free(struct lines *lines) {
    buffer_free(&lines->cleaned);
}
