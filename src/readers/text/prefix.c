#include "readers/text/prefix.h"

#include "base/memory.h"

static bool starts_word(char c) {
    return is_digit(c) || is_letter(c) || c == '_' || (uint8_t)c >= 0x80;
}

static bool continues_word(char c) {
    return starts_word(c) || c == '.' || c == '-' || c == '/' || c == '@' || c == '+' || c == '\\';
}

static bool has_digit(struct span text) {
    for (size_t i = 0; i < text.size; i++)
        if (is_digit(text.data[i]))
            return true;
    return false;
}

bool prefix_is_word(struct span token) {
    return token.size && starts_word(token.data[0]);
}

struct span prefix_take_token(struct span *text) {
    span_take_blanks(text);
    size_t size = MIN(text->size, 1);
    if (prefix_is_word(*text))
        while (size < text->size && continues_word(text->data[size]))
            size++;
    struct span token = span_first(*text, size);
    *text = span_after(*text, size);
    return token;
}

bool prefix_is_plausible(struct span text) {
    size_t quotes = 0;
    for (size_t i = 0; i < text.size; i++)
        quotes += text.data[i] == '"';
    return text.size <= LONGEST_PREFIX && quotes % 2 == 0 && !span_contains(text, " = ");
}

void prefix_learn(struct prefix *prefix, struct span example) {
    example = span_first(span_trim(example), LONGEST_PREFIX);
    memcpy(prefix->example, example.data, example.size);
    prefix->size = example.size;
}

static bool take_shape(struct span example, struct span *line) {
    struct span rest = *line;
    bool is_same_text = true;
    bool has_shape = false; /* any line starts with a few words, so those alone are not one */
    while (example.size) {
        struct span wanted = prefix_take_token(&example);
        struct span found = prefix_take_token(&rest);
        bool is_word = prefix_is_word(wanted);
        bool is_number = is_digit(wanted.data[0]);
        has_shape |= !is_word || is_number;
        if (span_equal(wanted, found))
            continue;
        if (!is_word || !prefix_is_word(found) || (is_number && !has_digit(found)))
            return false;
        is_same_text = false;
    }
    if (!has_shape && !is_same_text)
        return false;
    *line = rest;
    return true;
}

bool prefix_take(const struct prefix *prefix, struct span *line) {
    struct span example = {prefix->example, prefix->size};
    struct span rest = *line;
    if (take_shape(example, line))
        return true;
    /* The last field may name the writer, and so vary in shape too: "kernel:", "mill[7]:". */
    if (!span_ends(example, ":") || !span_split_last(example, " ", &example, NULL) ||
        !has_digit(example) || !take_shape(span_trim(example), &rest))
        return false;
    struct span writer = span_take_word(&rest);
    if (span_ends(writer, ":"))
        *line = span_after(*line, (size_t)(writer.data + writer.size - line->data));
    return span_ends(writer, ":");
}

static bool is_made_of(struct span text, const char *characters) {
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(characters, text.data[i]))
            return false;
    return true;
}

/* "12:00:01", "2026-03-09T12:00:01Z", "[9287.730100]" or a Unix time. */
static bool is_time(struct span field) {
    enum { DIGITS_OF_UNIX_TIME = 10, DECIMALS = 3 };
    struct span rest;
    if (is_made_of(field, "0123456789"))
        return field.size >= DIGITS_OF_UNIX_TIME;
    if (!has_digit(field) || !is_made_of(field, "0123456789.,:+-/TZ[]()"))
        return false;
    if (span_split(field, ":", NULL, &rest))
        return rest.size > 3 && rest.data[2] == ':';
    return span_split(field, ".", NULL, &rest) && rest.size >= DECIMALS &&
           !span_contains(rest, ".");
}

/* What loggers put after the time: a process, a level, an arrow. */
static bool may_follow_time(struct span field) {
    return span_ends(field, ":") || span_ends(field, "]") || is_made_of(field, ">|-");
}

/* Takes quote marks, "[12:00:01]" and mpirun's "[1,0]<stdout>:", which need no blank after them. */
static bool take_joined_stamp(struct span *line) {
    struct span rest = span_trim(*line);
    struct span inside;
    while (span_take(&rest, ">"))
        span_take_blanks(&rest);
    struct span after = rest;
    if (span_take(&after, "[") && span_split(after, "]", &inside, &after) &&
        (span_take(&after, "<stdout>:") || span_take(&after, "<stderr>:") ||
         (is_time(span_trim(inside)) && !span_starts(after, ";")))) {
        rest = after;
        span_take(&rest, ":");
    }
    bool is_taken = rest.size < span_trim(*line).size;
    *line = is_taken ? span_trim(rest) : *line;
    return is_taken;
}

bool prefix_take_by_look(struct span *line) {
    bool is_taken = take_joined_stamp(line);
    struct span rest = span_trim(*line);
    for (size_t whole = rest.size; rest.size && whole - rest.size < LONGEST_PREFIX;) {
        struct span field = span_take_word(&rest);
        bool is_last_name =
            rest.size ? is_made_of(rest, "0123456789., \t") : is_digit(field.data[field.size - 1]);
        if (span_contains(field, ";") || is_last_name)
            break;
        if (is_time(field) || (is_taken && may_follow_time(field))) {
            *line = rest;
            is_taken = true;
        }
    }
    return is_taken;
}
