#include "base/text.h"

#include <iconv.h>
#include <stdlib.h>

/* From the C++ runtime, whose header is not C. The Itanium C++ ABI fixes this signature. */
char *demangle_symbol(const char *name, char *out, size_t *size,
                      int *status) __asm__("__cxa_demangle");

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

static void add_json(struct buffer *out, struct span text, char also_escaped) {
    buffer_add_byte(out, '"');
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if ((uint8_t)c >= 0x20 && c != '"' && c != '\\' && c != 0x7f && c != also_escaped)
            continue;
        text_add_clean(out, (struct span){text.data + plain, i - plain});
        buffer_printf(out, c == '"' || c == '\\' ? "\\%c" : "\\u%04x", c);
        plain = i + 1;
    }
    text_add_clean(out, span_after(text, plain));
    buffer_add_byte(out, '"');
}

void text_add_json(struct buffer *out, struct span text) {
    add_json(out, text, '"');
}

void text_add_json_for_html(struct buffer *out, struct span text) {
    add_json(out, text, '<');
}

void text_add_json_member(struct buffer *out, const char *key, const char *text) {
    if (!text)
        return;
    buffer_printf(out, ",\"%s\":", key);
    text_add_json(out, span_of(text));
}

void text_add_printable(struct buffer *out, struct span text) {
    while (text.size) {
        size_t length = character_length(text);
        uint8_t first = (uint8_t)text.data[0];
        if (first == '\t') /* disassembly is full of them */
            buffer_add_byte(out, ' ');
        else if (!length || first < 0x20 || first == 0x7f)
            buffer_printf(out, "\\x%02x", first);
        else if (first == 0xc2 && (uint8_t)text.data[1] < 0xa0) /* C1 controls */
            buffer_printf(out, "\\u%04x", (uint8_t)text.data[1]);
        else
            buffer_add(out, text.data, length);
        text = span_after(text, MAX(length, 1));
    }
}

void text_add_hex(struct buffer *out, struct span bytes) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        buffer_add(out, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
}

void text_add_demangled(struct buffer *out, struct span name) {
    if (text_is_mangled(name)) {
        struct span symbol = name; /* less a suffix such as @plt or @@GLIBCXX_3.4 */
        span_split(name, "@", &symbol, NULL);
        struct buffer terminated = {0};
        buffer_add_span(&terminated, symbol);
        int status = 0;
        char *plain = demangle_symbol(buffer_text(&terminated), NULL, NULL, &status);
        if (status == -1)
            memory_note_failure();
        if (plain) {
            buffer_add_text(out, plain);
            name = span_after(name, symbol.size);
        }
        free(plain);
        buffer_free(&terminated);
    }
    buffer_add_span(out, name);
}
