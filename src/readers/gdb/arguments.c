#include "readers/gdb/arguments.h"

#include <endian.h>

#include "base/memory.h"

ALWAYS_INLINE bool starts_place(struct span text) {
    while (span_starts(text, "  ")) /* where wrapped lines were joined */
        text = span_after(text, 1);
    return span_starts(text, " at ") || span_starts(text, " from ") || span_is(text, " at") ||
           span_is(text, " from");
}

/* Whether the text after " (" is an argument list, and not more of a C++ name. */
static bool starts_arguments(struct span text) {
    if (span_take(&text, ")") || span_take(&text, "...)"))
        return !text.size || starts_place(text);
    span_take_blanks(&text);
    if (!text.size || span_starts(text, "<error reading"))
        return true;
    size_t length = 0;
    while (length < text.size && text.data[length] != '=' &&
           (text.data[length] > '>' || !strchr("= ,()<>*&:/", text.data[length])))
        length++;
    return span_starts(span_after(text, length), "=") && !span_starts(text, "operator=");
}

/* The length of the quoted string or character that the text starts with. */
static size_t quoted_length(struct span text) {
    enum { LONGEST_CHARACTER = sizeof "'\\x12345678'" };
    char quote = text.data[0];
    size_t end = quote == '"' ? text.size : MIN(text.size, LONGEST_CHARACTER);
    if (quote == '\'' && !span_starts(text, "'\\")) /* may be the apostrophe of "can't" */
        end = MIN(end, text.size > 1 && (uint8_t)text.data[1] >= 0x80 ? 6U : 3U);
    for (size_t at = 1; at < end; at++) {
        if (text.data[at] == quote)
            return at + 1;
        at += text.data[at] == '\\';
    }
    return quote == '"' ? text.size : 1;
}

bool arguments_end_in_string(struct span text) {
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] != '"' && text.data[at] != '\'')
            continue;
        size_t length = quoted_length(span_after(text, at));
        if (text.data[at] == '"' && (length == 1 || text.data[at + length - 1] != '"'))
            return true;
        at += length - 1;
    }
    return false;
}

/* The next character from '"' to ')', among which are quotes and parentheses. Eight at a time. */
static size_t next_mark(struct span text, size_t at) {
    const uint64_t ones = UINT64_MAX / 0xff;
    for (uint64_t word; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        word = le64toh(word);
        uint64_t low = word & 0x7f * ones;
        uint64_t marks =
            (low + (0x80 - '"') * ones) & ~(low + (0x7f - ')') * ones) & ~word & 0x80 * ones;
        if (marks)
            return at + (size_t)__builtin_ctzll(marks) / 8;
    }
    while (at < text.size && (text.data[at] > ')' || text.data[at] < '"'))
        at++;
    return at;
}

static bool skip_balanced(struct span *text) {
    size_t depth = 1;
    for (size_t at = 0; (at = next_mark(*text, at)) < text->size; at++) {
        char c = text->data[at];
        if (c == '"' || c == '\'')
            at += quoted_length(span_after(*text, at)) - 1;
        depth += c == '(';
        depth -= c == ')' && depth;
        struct span rest = span_after(*text, at + 1);
        if (c == ')' && !depth && (!rest.size || starts_place(rest))) {
            *text = rest;
            return true;
        }
    }
    return false;
}

/* A value that GDB cut short, or one with a stray quote, hides the end. The place still shows it.
 */
static bool skip_to_place(struct span *text) {
    struct span before;
    struct span place;
    bool is_truncated = span_contains(*text, "...(truncated)");
    if (is_truncated && span_ends(*text, ")") && !span_ends(*text, "(truncated)")) {
        *text = span_after(*text, text->size);
        return true;
    }
    bool is_position = span_split_last(*text, ") at ", &before, &place) && place.size &&
                       is_digit(place.data[place.size - 1]) && span_contains(place, ":");
    if (!is_position && !(is_truncated && span_split_last(*text, ") from ", &before, &place)))
        return false;
    if (span_contains(place, "\"") || span_contains(place, "="))
        return false;
    *text = span_after(*text, before.size + 1);
    return true;
}

bool arguments_skip(struct span *arguments) {
    return skip_balanced(arguments) || skip_to_place(arguments);
}

bool arguments_find(struct span text, struct span *name, struct span *arguments) {
    for (size_t at = 0; at < text.size; at++) {
        const char *open = memchr(text.data + at, '(', text.size - at);
        if (!open)
            break;
        at = (size_t)(open - text.data);
        if ((!at || open[-1] == ' ') && starts_arguments(span_after(text, at + 1))) {
            *name = span_trim(span_first(text, at));
            *arguments = span_after(text, at + 1);
            return true;
        }
    }
    return false;
}
