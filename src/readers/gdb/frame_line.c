#include "readers/gdb/frame_line.h"

bool frame_take_level(struct span *line, uint64_t *level) {
    struct span rest = *line;
    if (!span_take(&rest, "#") || !span_take_decimal(&rest, level) || !span_take_blanks(&rest))
        return false;
    *line = rest;
    return true;
}

static bool starts_place(struct span text) {
    return span_starts(text, " at ") || span_starts(text, " from ");
}

/* Whether the text after " (" is an argument list, and not more of a C++ name. */
static bool starts_arguments(struct span text) {
    if (span_take(&text, ")") || span_take(&text, "...)"))
        return !text.size || starts_place(text);
    span_take_blanks(&text);
    if (span_starts(text, "<error reading"))
        return true;
    size_t length = 0;
    while (length < text.size && !strchr("= ,()<>*&:", text.data[length]))
        length++;
    return span_starts(span_after(text, length), "=") && !span_starts(text, "operator=");
}

/* The length of the quoted string or character that the text starts with. */
static size_t quoted_length(struct span text) {
    enum { LONGEST_CHARACTER = sizeof "'\\x12345678'" };
    char quote = text.data[0];
    size_t end = quote == '"' ? text.size : MIN(text.size, LONGEST_CHARACTER);
    if (quote == '\'' && !span_starts(text, "'\\")) /* may be the apostrophe of "can't" */
        end = MIN(end, text.size > 1 && (uint8_t)text.data[1] >= 0x80 ? 6U : 3U);
    for (size_t at = 1; at < end; at++) {
        if (text.data[at] == quote)
            return at + 1;
        at += text.data[at] == '\\';
    }
    return quote == '"' ? text.size : 1;
}

/* Moves past the parenthesis that closes the list. */
static bool take_arguments(struct span *text) {
    size_t depth = 1;
    for (size_t at = 0; at < text->size; at++) {
        char c = text->data[at];
        if (c > ')' || c < '"')
            continue;
        if (c == '"' || c == '\'')
            at += quoted_length(span_after(*text, at)) - 1;
        depth += c == '(';
        depth -= c == ')' && depth;
        struct span rest = span_after(*text, at + 1);
        if (c == ')' && !depth && (!rest.size || starts_place(rest))) {
            *text = rest;
            return true;
        }
    }
    return false;
}

void frame_text_set_position(struct frame_text *frame, struct span position) {
    struct span file;
    struct span number;
    uint64_t line = 0;
    bool has_line =
        span_split_last(position, ":", &file, &number) && span_to_decimal(number, &line);
    frame->file = has_line ? file : position;
    frame->line = has_line ? line : 0;
}

/* cuda-gdb puts `<<<(30,1,1),(256,1,1)>>>` after a kernel's name. */
static struct span without_launch(struct span name) {
    if (span_ends(name, ">>>"))
        span_split_last(name, "<<<(", &name, NULL);
    return span_trim(name);
}

/* Splits the text after the " (" that opens the arguments. */
static bool split_at_arguments(struct span text, struct span *name, struct span *arguments) {
    for (size_t at = 1; at < text.size; at++) {
        const char *open = memchr(text.data + at, '(', text.size - at);
        if (!open)
            break;
        at = (size_t)(open - text.data);
        if (open[-1] == ' ' && starts_arguments(span_after(text, at + 1))) {
            *name = span_first(text, at - 1);
            *arguments = span_after(text, at + 1);
            return true;
        }
    }
    return false;
}

/* The program's own output may follow "FILE:LINE" on the same line. */
static struct span without_tail(struct span place) {
    uint64_t line = 0;
    for (struct span rest = place; span_split(rest, ":", NULL, &rest);)
        if (span_take_decimal(&rest, &line) && span_starts(rest, " "))
            return span_first(place, place.size - rest.size);
    return place;
}

enum frame_form frame_line_parse(struct span text, struct frame_text *frame) {
    *frame = (struct frame_text){0};
    struct span rest = text;
    frame->has_address = span_take_address(&rest, &frame->address) &&
                         (span_take(&rest, " in ") || span_take(&rest, " [PAC] in "));
    if (frame->has_address)
        text = rest;
    span_take(&text, "<unavailable> in ");
    if (span_is(text, SIGNAL_FRAME) || span_is(text, "<function called from gdb>")) {
        frame->function = text;
        return FRAME_WHOLE;
    }
    if (!split_at_arguments(text, &frame->function, &rest))
        return FRAME_NO_ARGUMENTS;
    frame->function = without_launch(frame->function);
    if (!take_arguments(&rest)) {
        /* A value with a stray quote hides the end of the list, but the place still shows. */
        if (span_split_last(rest, ") at ", NULL, &rest))
            frame_text_set_position(frame, rest);
        return FRAME_OPEN_ARGUMENTS;
    }
    if (span_take(&rest, " at "))
        frame_text_set_position(frame, without_tail(rest));
    else if (span_take(&rest, " from "))
        frame->library = rest;
    else
        return FRAME_NO_PLACE;
    return FRAME_WHOLE;
}

const struct frame *frame_text_intern(struct tables *tables, const struct frame_text *text) {
    struct frame frame = {.address = text->has_address ? text->address : 0,
                          .line = text->line <= UINT32_MAX ? (uint32_t)text->line : 0,
                          .flags = text->has_address ? FRAME_HAS_ADDRESS : 0};
    frame.function = tables_function(tables, text->function);
    frame.mapping =
        text->mapping ? text->mapping
                      : tables_unplaced(tables, tables_module(tables, text->library, span_of("")));
    frame.file = tables_string(tables, text->file);
    return tables_frame(tables, &frame);
}

enum frame_form frame_cache_parse(struct frame_cache *cache, struct tables *tables,
                                  struct span text, const struct frame **frame) {
    enum { CACHE_BYTES = 4 * MIB };
    if (cache->bytes > CACHE_BYTES) {
        cache_clear(&cache->lines);
        cache->bytes = 0;
    }
    const char *line = pool_add_text(cache_pool(&cache->lines, tables),
                                     span_first(text, text.size < CACHE_BYTES ? text.size : 0));
    const struct frame **known =
        pool_key_size(line) ? CACHED(&cache->lines, tables, const struct frame *, line) : NULL;
    *frame = known ? *known : NULL;
    if (*frame)
        return FRAME_WHOLE;
    cache->bytes += text.size + ENTRY_WEIGHT;
    struct frame_text parts;
    enum frame_form form = frame_line_parse(text, &parts);
    if (form == FRAME_WHOLE)
        *frame = frame_text_intern(tables, &parts);
    if (known)
        *known = *frame;
    return form;
}

void frame_cache_free(struct frame_cache *cache) {
    cache_free(&cache->lines);
}
