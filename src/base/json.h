/*
 * The one writer of JSON. It places the commas, and keeps text from a trace as text.
 * A `key` is NULL for an item of a list and for the outermost value.
 */
#pragma once

#include "base/buffer.h"

struct json {
    struct buffer *out;
    bool has_item; /* in the open list or object, so the next needs a comma */
    bool breaks_line;
    bool in_html; /* '<' is escaped, so that no text can end a script element */
};

static inline struct json json_start(struct buffer *out) {
    return (struct json){.out = out};
}

/* For members that follow those of another writer. */
static inline struct json json_resume(struct buffer *out) {
    return (struct json){.out = out, .has_item = true};
}

/* The next item starts a line. */
static inline void json_break_line(struct json *json) {
    json->breaks_line = true;
}

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_list(struct json *json, const char *key);
void json_close_list(struct json *json);

/* Closes the outermost object, and ends its line. */
void json_end(struct json *json);

/* These leave out what is NULL or UINT64_MAX: unknown. */
void json_text(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, uint64_t value);

/* Leaves out what is false. */
void json_flag(struct json *json, const char *key, bool value);

void json_span(struct json *json, const char *key, struct span text);
void json_signed(struct json *json, const char *key, int64_t value);
void json_bool(struct json *json, const char *key, bool value);
void json_address(struct json *json, const char *key, uint64_t value);

/* Starts an item whose value the caller adds to the result, as JSON. */
struct buffer *json_raw(struct json *json, const char *key);
