/* Text from a trace stays text: these write it safely for each destination. */
#pragma once

#include "base/buffer.h"

/* Whether the bytes are UTF-8 with no NUL, which all text in the model is. */
bool text_is_clean(struct span bytes);

/* Adds the bytes with U+FFFD in place of each that is not clean. */
void text_add_clean(struct buffer *out, struct span bytes);

void text_add_latin1(struct buffer *out, struct span bytes);

/* A quoted JSON string. */
void text_add_json(struct buffer *out, struct span text);

/* The same with '<' escaped too, so that it cannot end an HTML script element. */
void text_add_json_for_html(struct buffer *out, struct span text);

/* Adds `,"key":"text"`, or nothing if the text is NULL. */
void text_add_json_member(struct buffer *out, const char *key, const char *text);

/* For a terminal or a line: a tab becomes a space, and other controls escapes such as \x1b. */
void text_add_printable(struct buffer *out, struct span text);

/* Two lower-case hex digits a byte. */
void text_add_hex(struct buffer *out, struct span bytes);

/* Adds the name, demangled if it is a C++ symbol. */
void text_add_demangled(struct buffer *out, struct span name);

static inline bool text_is_mangled(struct span name) {
    return span_starts(name, "_Z");
}
