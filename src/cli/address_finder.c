#include "cli/address_finder.h"

#include <strings.h>

enum {
    SHORT_WIDTH = 8, /* digits of an address that is written in full */
    LONG_WIDTH = 16,
    LEAST_IN_FULL = 0x100,
    LEAST_ADDRESS = 0x1000,
};

static bool is_word_byte(char c) {
    return is_digit(c) || is_letter(c) || c == '_';
}

static struct span first_word(struct span text) {
    size_t size = 0;
    while (size < text.size && is_word_byte(text.data[size]))
        size++;
    return span_first(text, size);
}

/* A colour code ends in a letter, which is no part of the word after it. */
static void skip_to_word(struct span *text) {
    while (text->size && !is_word_byte(text->data[0])) {
        if (span_take(text, "\033["))
            while (text->size && text->data[0] >= ' ' && text->data[0] < '@')
                *text = span_after(*text, 1);
        *text = span_after(*text, 1);
    }
}

static bool is_one_of(struct span word, const char *const *names) {
    while (*names && !(strlen(*names) == word.size && !strncasecmp(word.data, *names, word.size)))
        names++;
    return *names;
}

/* As in "stacked_pc" and "EPC1". */
static struct span label_stem(struct span label) {
    span_split_last(label, "_", NULL, &label);
    while (label.size && is_digit(label.data[label.size - 1]))
        label.size--;
    return label;
}

static bool labels_code(struct span label) {
    static const char *const names[] = {"pc",   "lr",  "ra",  "eip",    "rip",       "epc", "mepc",
                                        "sepc", "elr", "nip", "caller", "backtrace", NULL};
    static const char *const numbered[] = {"r14", "r15", NULL};
    return is_one_of(label_stem(label), names) || is_one_of(label, numbered);
}

static bool labels_register(struct span label) {
    static const char *const names[] = {"sp",       "msp",  "psp",     "fp",   "ip",    "esp",
                                        "rsp",      "ebp",  "rbp",     "bfar", "mmfar", "mtval",
                                        "excvaddr", "addr", "address", NULL};
    static const char *const numbered[] = {"r", "x", "a", "s", "t", NULL};
    struct span stem = label_stem(label);
    return is_one_of(stem, names) ||
           (stem.size && is_digit(label.data[label.size - 1]) && is_one_of(stem, numbered));
}

static bool is_full_width(struct span digits) {
    return digits.size == SHORT_WIDTH || digits.size == LONG_WIDTH;
}

/* Digits alone may be a count or a time. But a row of a memory dump is all in one base. */
static void judge_row(struct address_finder *finder, struct span row, size_t width) {
    uint64_t unused = 0;
    finder->row_is_hex = labels_code(finder->label) || labels_register(finder->label);
    for (struct span word; (word = first_word(row)).size == width && span_to_hex(word, &unused);) {
        finder->row_is_hex |=
            !span_to_decimal(word, &unused) || (width == LONG_WIDTH && span_starts(word, "0000"));
        row = span_after(row, width);
        finder->row_end = row.data;
        span_take(&row, ":");
        span_take_blanks(&row);
    }
}

static bool is_address(const struct address_finder *finder, struct span digits,
                       struct found_address *found) {
    found->must_be_code = found->value < LEAST_ADDRESS;
    return !found->must_be_code || (found->value && labels_code(finder->label)) ||
           (found->value >= LEAST_IN_FULL && is_full_width(digits) &&
            !labels_register(finder->label));
}

bool address_find_next(struct address_finder *finder, struct found_address *found) {
    for (skip_to_word(&finder->rest); finder->rest.size; skip_to_word(&finder->rest)) {
        struct span from_word = finder->rest;
        struct span word = first_word(from_word);
        struct span digits = word;
        finder->rest = span_after(from_word, word.size);
        bool has_prefix = span_take(&digits, "0x") || span_take(&digits, "0X");
        if (!(has_prefix || is_full_width(digits)) || !span_to_hex(digits, &found->value)) {
            finder->label = word;
            continue;
        }
        if (!has_prefix && (!finder->row_end || word.data >= finder->row_end))
            judge_row(finder, from_word, word.size);
        bool is_found = (has_prefix || finder->row_is_hex) && is_address(finder, digits, found);
        if (!span_is(finder->label, "Backtrace") && !span_is(finder->label, "backtrace"))
            finder->label.size = 0;
        if (is_found)
            return true;
    }
    return false;
}
