/* Text from a trace stays text: these write it safely for each destination. */
#pragma once

#include "base/buffer.h"

/* Whether the bytes are UTF-8 with no NUL, which all text in the model is. */
bool text_is_clean(struct span bytes);

/* Adds the bytes with U+FFFD in place of each that is not clean. */
void text_add_clean(struct buffer *out, struct span bytes);

void text_add_latin1(struct buffer *out, struct span bytes);

/* For a terminal or a line: a tab becomes a space, and other controls escapes such as \x1b. */
void text_add_printable(struct buffer *out, struct span text);

/*
 * The "outer;inner" of a folded line. What would read as a comment, a quote mark, padding or a
 * second count becomes an escape such as \x23.
 */
void text_add_folded(struct buffer *out, struct span stack);

/* The reverse. The result is `stack` itself, or lies in `scratch`. */
struct span text_unescape_folded(struct span stack, struct buffer *scratch);

/* A field of a table, quoted as in RFC 4180. Controls but tabs and line feeds become escapes. */
void text_add_csv(struct buffer *out, struct span text);

/* Two lower-case hex digits a byte. */
void text_add_hex(struct buffer *out, struct span bytes);

/* The reverse. False if the text is not pairs of hex digits. */
bool text_add_unhexed(struct buffer *out, struct span digits);
