/*
 * A view of bytes owned elsewhere, and the scanning that text readers are written in.
 * A span_take function consumes what it matches, and leaves the span alone if nothing matches.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* So that the length of a literal is known, or GCC keeps a function that only prefetches. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct span {
    const char *data;
    size_t size;
};

/* Arguments for printf's "%.*s". */
#define SPAN_FORMAT(span) (int)(span).size, (span).size ? (span).data : ""

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static inline struct span span_of(const char *text) {
    return (struct span){text ? text : "", text ? strlen(text) : 0};
}

static inline struct span span_first(struct span span, size_t size) {
    return (struct span){span.data, size < span.size ? size : span.size};
}

static inline struct span span_after(struct span span, size_t size) {
    size = size < span.size ? size : span.size;
    return size ? (struct span){span.data + size, span.size - size} : span;
}

static inline bool span_equal(struct span a, struct span b) {
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

ALWAYS_INLINE bool span_is(struct span span, const char *text) {
    size_t size = text ? strlen(text) : 0;
    return span.size == size && (!size || !memcmp(span.data, text, size));
}

ALWAYS_INLINE bool span_starts(struct span span, const char *prefix) {
    size_t size = strlen(prefix);
    return size <= span.size && (!size || !memcmp(span.data, prefix, size));
}

ALWAYS_INLINE bool span_ends(struct span span, const char *suffix) {
    size_t size = strlen(suffix);
    return size <= span.size && span_is(span_after(span, span.size - size), suffix);
}

ALWAYS_INLINE bool span_take(struct span *span, const char *prefix) {
    if (!span_starts(*span, prefix))
        return false;
    *span = span_after(*span, strlen(prefix));
    return true;
}

static inline bool span_take_suffix(struct span *span, const char *suffix) {
    if (!span_ends(*span, suffix))
        return false;
    span->size -= strlen(suffix);
    return true;
}

/* Returns how many spaces and tabs it took. */
static inline size_t span_take_blanks(struct span *span) {
    size_t count = 0;
    while (count < span->size && is_blank(span->data[count]))
        count++;
    *span = span_after(*span, count);
    return count;
}

struct span span_trim(struct span span);

/* Takes the next run of characters that are not blank, and the blanks around it. */
struct span span_take_word(struct span *span);

extern const uint8_t hex_digit_values[UINT8_MAX + 1]; /* each plus 1, so that 0 is no digit */

/* Above 15 for a character that is no hex digit. */
static inline unsigned digit_value(char c) {
    return hex_digit_values[(uint8_t)c] - 1U;
}

ALWAYS_INLINE bool span_take_number(struct span *span, unsigned base, uint64_t *value) {
    enum { DIGITS_THAT_FIT = 16 };
    uint64_t number = 0;
    size_t length = 0;
    for (unsigned digit; length < span->size && (digit = digit_value(span->data[length])) < base;
         length++) {
        if (length >= DIGITS_THAT_FIT && number > (UINT64_MAX - digit) / base)
            return false;
        number = number * base + digit;
    }
    if (!length)
        return false;
    *span = (struct span){span->data + length, span->size - length};
    *value = number;
    return true;
}

/* Numbers fail on overflow. An address is hex after "0x". */
static inline bool span_take_decimal(struct span *span, uint64_t *value) {
    return span_take_number(span, 10, value);
}

static inline bool span_take_hex(struct span *span, uint64_t *value) {
    return span_take_number(span, 16, value);
}

bool span_take_address(struct span *span, uint64_t *value);

/* Takes "12" or "12.5" and gives it in billionths: seconds become nanoseconds. */
bool span_take_billionths(struct span *span, uint64_t *value);

/* The same, but the number must be the whole span. */
bool span_to_decimal(struct span span, uint64_t *value);
bool span_to_hex(struct span span, uint64_t *value);
bool span_to_address(struct span span, uint64_t *value);

/* Lines are short, so a search for one character of the separator beats memmem() and its setup. */
ALWAYS_INLINE bool span_split_at(struct span span, const char *separator, bool is_last,
                                 struct span *before, struct span *after) {
    size_t width = strlen(separator);
    size_t key = width > 1 && separator[0] == ' ';
    if (span.size < width)
        return false;
    const char *low = span.data + key;
    const char *high = low + (span.size - width + 1);
    for (const char *at; (at = is_last ? memrchr(low, separator[key], (size_t)(high - low))
                                       : memchr(low, separator[key], (size_t)(high - low)));) {
        size_t start = (size_t)(at - span.data) - key;
        if (!memcmp(span.data + start, separator, width)) {
            if (before)
                *before = span_first(span, start);
            if (after)
                *after = span_after(span, start + width);
            return true;
        }
        high = is_last ? at : high;
        low = is_last ? low : at + 1;
    }
    return false;
}

/* Splits around the first or last separator. Either half may be NULL; neither is set on failure. */
ALWAYS_INLINE bool span_split(struct span span, const char *separator, struct span *before,
                              struct span *after) {
    return span_split_at(span, separator, false, before, after);
}

ALWAYS_INLINE bool span_split_last(struct span span, const char *separator, struct span *before,
                                   struct span *after) {
    return span_split_at(span, separator, true, before, after);
}

ALWAYS_INLINE bool span_contains(struct span span, const char *text) {
    return span_split(span, text, NULL, NULL);
}

/* Takes "(INSIDE)", which may hold parentheses, from the end, if a blank or nothing is before it.
 */
bool span_take_last_group(struct span *text, struct span *inside);

/* Whether the span is one of the words of a list that ends in NULL, or starts with one. */
bool span_is_any(struct span span, const char *const *words);
bool span_starts_any(struct span span, const char *const *words);

/* What follows the last slash, backslash or drive letter. */
struct span span_base_name(struct span path);
