#include "base/text.h"

#include <iconv.h>

/* The length of the UTF-8 character that the bytes start with; 0 for NUL or a malformed one. */
static size_t character_length(struct span bytes) {
    const uint8_t *at = (const uint8_t *)bytes.data;
    if (at[0] < 0x80)
        return at[0] != 0;
    size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    if (at[0] < 0xc2 || at[0] > 0xf4 || length > bytes.size)
        return 0;
    uint32_t code = at[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    static const uint32_t shortest[] = {0, 0, 0x80, 0x800, 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < shortest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

static size_t clean_length(struct span bytes) {
    size_t clean = 0;
    for (size_t step = 1; step && clean < bytes.size; clean += step)
        step = character_length(span_after(bytes, clean));
    return clean;
}

bool text_is_clean(struct span bytes) {
    return clean_length(bytes) == bytes.size;
}

void text_add_clean(struct buffer *out, struct span bytes) {
    while (bytes.size) {
        size_t clean = clean_length(bytes);
        buffer_add(out, bytes.data, clean);
        if (clean < bytes.size)
            buffer_add_text(out, "\uFFFD");
        bytes = span_after(bytes, clean + 1);
    }
}

void text_add_latin1(struct buffer *out, struct span bytes) {
    size_t room = 2 * bytes.size;
    if (!buffer_reserve(out, room))
        return;
    iconv_t converter = iconv_open("UTF-8", "ISO-8859-1");
    if ((intptr_t)converter == -1) {
        memory_note_failure();
        return;
    }
    char *from = (char *)bytes.data;
    char *to = out->data + out->size;
    iconv(converter, &from, &bytes.size, &to, &room);
    out->size = (size_t)(to - out->data);
    iconv_close(converter);
}

/* Controls, and what turns the direction of text or breaks its line. Otherwise 0. */
static uint32_t unprintable_code(struct span character) {
    const uint8_t *at = (const uint8_t *)character.data;
    uint32_t code = at[0] & 0x7fU >> character.size;
    for (size_t i = 1; i < character.size; i++)
        code = code << 6 | (at[i] & 0x3fU);
    bool is_unprintable = code < 0xa0 || code == 0x61c || code == 0x200e || code == 0x200f ||
                          (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return is_unprintable ? code : 0;
}

void text_add_printable(struct buffer *out, struct span text) {
    while (text.size) {
        size_t length = character_length(text);
        uint8_t first = (uint8_t)text.data[0];
        uint32_t code = length > 1 ? unprintable_code(span_first(text, length)) : 0;
        if (first == '\t') /* disassembly is full of them */
            buffer_add_byte(out, ' ');
        else if (!length || first < 0x20 || first == 0x7f)
            buffer_printf(out, "\\x%02x", first);
        else if (code)
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_add(out, text.data, length);
        text = span_after(text, MAX(length, 1));
    }
}

static bool misleads_at_start(uint64_t byte) {
    return byte == ' ' || byte == '#' || byte == '>';
}

static bool is_all_numeric(struct span text) {
    while (text.size && (is_digit(text.data[0]) || text.data[0] == '.'))
        text = span_after(text, 1);
    return !text.size;
}

void text_add_folded(struct buffer *out, struct span stack) {
    struct span before;
    struct span last;
    if (stack.size && misleads_at_start((uint8_t)stack.data[0])) {
        buffer_printf(out, "\\x%02x", stack.data[0]);
        stack = span_after(stack, 1);
    }
    if (span_split_last(stack, " ", &before, &last) && is_all_numeric(last)) {
        buffer_add_span(out, before);
        buffer_add_text(out, "\\x20");
        stack = last;
    }
    buffer_add_span(out, stack);
}

struct span text_unescape_folded(struct span stack, struct buffer *scratch) {
    struct span before;
    struct span last = stack;
    uint64_t first = 0;
    if (!span_contains(stack, "\\"))
        return stack;
    scratch->size = 0;
    if (span_take(&last, "\\x") && span_to_hex(span_first(last, 2), &first) &&
        misleads_at_start(first)) {
        buffer_add_byte(scratch, (unsigned)first);
        stack = span_after(last, 2);
    }
    if (span_split_last(stack, "\\x20", &before, &last) && is_all_numeric(last)) {
        buffer_add_span(scratch, before);
        buffer_add_byte(scratch, ' ');
        stack = last;
    }
    buffer_add_span(scratch, stack);
    return buffer_span(scratch);
}

void text_add_hex(struct buffer *out, struct span bytes) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        buffer_add(out, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
}

bool text_add_unhexed(struct buffer *out, struct span digits) {
    for (uint64_t byte = 0; digits.size; digits = span_after(digits, 2)) {
        if (digits.size < 2 || !span_to_hex(span_first(digits, 2), &byte))
            return false;
        buffer_add_byte(out, (unsigned)byte);
    }
    return true;
}

/* A field may have tabs and line breaks. Other controls would act on a terminal. */
static void add_field_text(struct buffer *out, struct span text) {
    while (text.size) {
        size_t length = character_length(text);
        if (!length)
            buffer_add_text(out, "\uFFFD");
        else if (length == 1 && (text.data[0] == '\t' || text.data[0] == '\n' ||
                                 (text.data[0] >= ' ' && text.data[0] != 0x7f)))
            buffer_add(out, text.data[0] == '"' ? "\"\"" : text.data, 1 + (text.data[0] == '"'));
        else
            text_add_printable(out, span_first(text, length));
        text = span_after(text, MAX(length, 1));
    }
}

void text_add_csv(struct buffer *out, struct span text) {
    if (!text.size)
        return;
    buffer_add_byte(out, '"');
    if (strchr("=+-@\t", text.data[0])) /* or a spreadsheet would run it as a formula */
        buffer_add_byte(out, '\'');
    add_field_text(out, text);
    buffer_add_byte(out, '"');
}
