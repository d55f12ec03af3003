#include "base/json.h"

#include <inttypes.h>

#include "base/text.h"

static void add_string(const struct json *json, struct span text) {
    struct buffer *out = json->out;
    buffer_add_byte(out, '"');
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if ((uint8_t)c >= 0x20 && c != '"' && c != '\\' && c != 0x7f &&
            (c != '<' || !json->in_html))
            continue;
        text_add_clean(out, (struct span){text.data + plain, i - plain});
        buffer_printf(out, c == '"' || c == '\\' ? "\\%c" : "\\u%04x", c);
        plain = i + 1;
    }
    text_add_clean(out, span_after(text, plain));
    buffer_add_byte(out, '"');
}

struct buffer *json_raw(struct json *json, const char *key) {
    if (json->has_item)
        buffer_add_byte(json->out, ',');
    if (json->breaks_line)
        buffer_add_byte(json->out, '\n');
    json->has_item = true;
    json->breaks_line = false;
    if (key) {
        add_string(json, span_of(key));
        buffer_add_byte(json->out, ':');
    }
    return json->out;
}

static void open_bracket(struct json *json, const char *key, unsigned bracket) {
    buffer_add_byte(json_raw(json, key), bracket);
    json->has_item = false;
}

static void close_bracket(struct json *json, unsigned bracket) {
    buffer_add_byte(json->out, bracket);
    json->has_item = true;
}

void json_open_object(struct json *json, const char *key) {
    open_bracket(json, key, '{');
}

void json_close_object(struct json *json) {
    close_bracket(json, '}');
}

void json_open_list(struct json *json, const char *key) {
    open_bracket(json, key, '[');
}

void json_close_list(struct json *json) {
    close_bracket(json, ']');
}

void json_end(struct json *json) {
    buffer_add_text(json->out, "}\n");
    json->has_item = false;
}

void json_span(struct json *json, const char *key, struct span text) {
    json_raw(json, key);
    add_string(json, text);
}

void json_text(struct json *json, const char *key, const char *text) {
    if (text)
        json_span(json, key, span_of(text));
}

void json_number(struct json *json, const char *key, uint64_t value) {
    if (value != UINT64_MAX)
        buffer_add_decimal(json_raw(json, key), value);
}

void json_signed(struct json *json, const char *key, int64_t value) {
    buffer_printf(json_raw(json, key), "%" PRId64, value);
}

void json_bool(struct json *json, const char *key, bool value) {
    buffer_add_text(json_raw(json, key), value ? "true" : "false");
}

void json_flag(struct json *json, const char *key, bool value) {
    if (value)
        json_bool(json, key, true);
}

void json_address(struct json *json, const char *key, uint64_t value) {
    buffer_printf(json_raw(json, key), "\"0x%" PRIx64 "\"", value);
}
