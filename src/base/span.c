#include "base/span.h"

#include "base/memory.h"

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

const uint8_t hex_digit_values[UINT8_MAX + 1] = {
    ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
    12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};

bool span_take_address(struct span *span, uint64_t *value) {
    struct span rest = *span;
    if (!(span_take(&rest, "0x") || span_take(&rest, "0X")) || !span_take_hex(&rest, value))
        return false;
    *span = rest;
    return true;
}

bool span_take_billionths(struct span *span, uint64_t *value) {
    static const uint32_t units[] = {100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    const uint64_t billion = 1000000000;
    struct span rest = *span;
    uint64_t sum = 0;
    if (!span_take_decimal(&rest, &sum) || sum >= UINT64_MAX / billion)
        return false;
    sum *= billion;
    size_t length = 0;
    if (rest.size > 1 && rest.data[0] == '.' && is_digit(rest.data[1]))
        for (length = 1; length < rest.size && is_digit(rest.data[length]); length++)
            sum +=
                length <= COUNT_OF(units) ? units[length - 1] * digit_value(rest.data[length]) : 0;
    *span = span_after(rest, length);
    *value = sum;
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

bool span_take_last_group(struct span *text, struct span *inside) {
    size_t depth = 0;
    for (size_t at = span_ends(*text, ")") ? text->size : 0; at--;) {
        depth += text->data[at] == ')';
        depth -= text->data[at] == '(';
        if (depth)
            continue;
        if (at && !is_blank(text->data[at - 1]))
            return false;
        *inside = (struct span){text->data + at + 1, text->size - at - 2};
        *text = span_trim(span_first(*text, at));
        return true;
    }
    return false;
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
