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

bool prefix_take(const struct prefix *prefix, struct span *line) {
    struct span example = {prefix->example, prefix->size};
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

static bool is_made_of(struct span text, const char *characters) {
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(characters, text.data[i]))
            return false;
    return true;
}

/* "12:00:01", "9287.73]", "(820)", "0:", ">", "|": no function's name starts with one of these. */
static bool is_stamp(struct span field) {
    return is_made_of(field, ">|-") || (has_digit(field) && !is_made_of(field, "0123456789") &&
                                        is_made_of(field, "0123456789.,:+-/TZ[]()<>"));
}

bool prefix_take_by_look(struct span *line) {
    struct span rest = *line;
    bool has_stamp = false;
    bool is_taken = false;
    for (size_t fields = 0; rest.size; fields++) {
        struct span field = span_take_word(&rest);
        bool is_last_name = rest.size && is_made_of(rest, "0123456789. \t");
        if (span_contains(field, ";") || is_last_name || (!rest.size && !is_taken && fields))
            break;
        /* "Thread 1: main" and "worker (7) main" may well be names. */
        bool is_label = fields == 1 && !has_stamp && is_letter(span_trim(*line).data[0]) &&
                        span_take_word(&(struct span){line->data, line->size}).size > 1 &&
                        !is_made_of(field, ">|-");
        bool stamps = (is_stamp(field) && !is_label) ||
                      (!fields && field.data[0] == '[' && span_ends(field, ":"));
        has_stamp |= stamps;
        if (stamps || (has_stamp && (span_ends(field, ":") || span_ends(field, "]")))) {
            *line = rest;
            is_taken = true;
        }
    }
    return is_taken;
}
