#include "base/span.h"

struct span span_trim(struct span span) {
    span_take_blanks(&span);
    while (span.size && is_blank(span.data[span.size - 1]))
        span.size--;
    return span;
}

struct span span_take_word(struct span *span) {
    span_take_blanks(span);
    struct span word = {span->data, 0};
    while (word.size < span->size && !is_blank(span->data[word.size]))
        word.size++;
    *span = span_after(*span, word.size);
    span_take_blanks(span);
    return word;
}

static unsigned digit_value(char c) {
    unsigned letter = (unsigned)(c | 0x20) - 'a';
    if (is_digit(c))
        return (unsigned)(c - '0');
    return letter < 6 ? letter + 10 : 16;
}

static inline bool take_number(struct span *span, unsigned base, uint64_t *value) {
    uint64_t number = 0;
    size_t length = 0;
    for (; length < span->size; length++) {
        unsigned digit = digit_value(span->data[length]);
        if (digit >= base)
            break;
        if (__builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return false;
    }
    if (!length)
        return false;
    *span = span_after(*span, length);
    *value = number;
    return true;
}

bool span_take_decimal(struct span *span, uint64_t *value) {
    return take_number(span, 10, value);
}

bool span_take_hex(struct span *span, uint64_t *value) {
    return take_number(span, 16, value);
}

bool span_take_address(struct span *span, uint64_t *value) {
    struct span rest = *span;
    if (!(span_take(&rest, "0x") || span_take(&rest, "0X")) || !span_take_hex(&rest, value))
        return false;
    *span = rest;
    return true;
}

bool span_take_billionths(struct span *span, uint64_t *value) {
    const uint64_t billion = 1000000000;
    struct span rest = *span;
    uint64_t whole = 0;
    if (!span_take_decimal(&rest, &whole) || whole >= UINT64_MAX / billion)
        return false;
    *value = whole * billion;
    if (rest.size > 1 && rest.data[0] == '.' && is_digit(rest.data[1])) {
        rest = span_after(rest, 1);
        for (uint64_t unit = billion / 10; rest.size && is_digit(rest.data[0]); unit /= 10) {
            *value += unit * digit_value(rest.data[0]);
            rest = span_after(rest, 1);
        }
    }
    *span = rest;
    return true;
}

bool span_to_decimal(struct span span, uint64_t *value) {
    return span_take_decimal(&span, value) && !span.size;
}

bool span_to_hex(struct span span, uint64_t *value) {
    return span_take_hex(&span, value) && !span.size;
}

bool span_to_address(struct span span, uint64_t *value) {
    return span_take_address(&span, value) && !span.size;
}

static bool may_start_with(struct span span, const char *word) {
    return !word[0] || (span.size && span.data[0] == word[0]);
}

bool span_is_any(struct span span, const char *const *words) {
    while (*words && !(may_start_with(span, *words) && span_is(span, *words)))
        words++;
    return *words;
}

bool span_starts_any(struct span span, const char *const *words) {
    while (*words && !(may_start_with(span, *words) && span_starts(span, *words)))
        words++;
    return *words;
}

struct span span_base_name(struct span path) {
    size_t start = path.size;
    while (start && path.data[start - 1] != '/' && path.data[start - 1] != '\\')
        start--;
    if (!start && path.size > 2 && path.data[1] == ':')
        start = 2;
    return span_after(path, start);
}
