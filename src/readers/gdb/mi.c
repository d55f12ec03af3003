#include "readers/gdb/mi.h"

#include "base/limits.h"

/* Works on the record's own copy of the line, which ends in NUL, and unescapes strings in place. */
struct parser {
    struct mi_record *record;
    char *at, *end;
    enum mi_status status;
};

static bool expected(struct parser *parser, const char *what) {
    parser->status = MI_MALFORMED;
    parser->record->expected = what;
    parser->record->column = (size_t)(parser->at - parser->record->line.data) + 1;
    return false;
}

static bool take(struct parser *parser, char c) {
    bool matches = parser->at < parser->end && *parser->at == c;
    parser->at += matches;
    return matches;
}

static struct span take_identifier(struct parser *parser) {
    const char *start = parser->at;
    for (char c; (c = *parser->at); parser->at++)
        if (!is_digit(c) && c != '-' && c != '_' && (unsigned)(c | 0x20) - 'a' >= 26)
            break;
    return (struct span){start, (size_t)(parser->at - start)};
}

static char take_escape(struct parser *parser) {
    static const char letters[] = "abefnrtv";
    static const char meanings[] = "\a\b\x1b\f\n\r\t\v";
    unsigned octal = 0;
    size_t digits = 0;
    for (; digits < 3 && *parser->at >= '0' && *parser->at <= '7'; digits++)
        octal = 8 * octal + (unsigned)(*parser->at++ - '0');
    if (digits)
        return (char)octal;
    const char *letter = memchr(letters, *parser->at, sizeof letters - 1);
    char plain = *parser->at++;
    return (char)(letter ? meanings[letter - letters] : plain);
}

static bool parse_string(struct parser *parser, struct span *text) {
    char *out = parser->at;
    text->data = out;
    while (!take(parser, '"')) {
        size_t plain = strcspn(parser->at, "\"\\");
        if (out != parser->at)
            memmove(out, parser->at, plain);
        out += plain;
        parser->at += plain;
        bool escaped = take(parser, '\\');
        if (parser->at == parser->end)
            return expected(parser, "a closing quote");
        if (escaped || !*parser->at)
            *out++ = take_escape(parser);
    }
    text->size = (size_t)(out - text->data);
    return true;
}

static bool add_value(struct parser *parser, struct mi_value value) {
    struct mi_record *record = parser->record;
    if (record->values.count == MAX_MI_VALUES ||
        !VECTOR_RESERVE(&record->values, record->values.count + 1)) {
        parser->status = MI_TOO_LARGE;
        return false;
    }
    record->values.items[record->values.count++] = value;
    return true;
}

static void close_value(struct mi_record *record, size_t index) {
    record->values.items[index].descendants = (uint32_t)(record->values.count - index - 1);
}

/* A value with or without a key: GDB leaves keys out in places where its grammar demands them. */
static bool parse_item(struct parser *parser, unsigned depth) {
    struct mi_value value = {.key = take_identifier(parser), .text = span_of("")};
    if (value.key.size && !take(parser, '='))
        return expected(parser, "'='");
    if (take(parser, '"'))
        return parse_string(parser, &value.text) && add_value(parser, value);
    value.kind = *parser->at == '{' ? MI_TUPLE : MI_LIST;
    if (!take(parser, '{') && !take(parser, '['))
        return expected(parser, "a value");
    if (depth == MAX_MI_NESTING) {
        parser->status = MI_TOO_DEEP;
        return false;
    }
    char closer = value.kind == MI_TUPLE ? '}' : ']';
    size_t index = parser->record->values.count;
    if (!add_value(parser, value))
        return false;
    for (bool first = true; !take(parser, closer); first = false) {
        if (!first && !take(parser, ','))
            return expected(parser, closer == '}' ? "',' or '}'" : "',' or ']'");
        if (!parse_item(parser, depth + 1))
            return false;
    }
    close_value(parser->record, index);
    return true;
}

static bool parse_results(struct parser *parser) {
    parser->record->class = take_identifier(parser);
    if (!parser->record->class.size || (*parser->at && *parser->at != ',')) {
        parser->status = MI_NOT_A_RECORD;
        return false;
    }
    if (!add_value(parser, (struct mi_value){.kind = MI_TUPLE}))
        return false;
    while (take(parser, ','))
        if (!parse_item(parser, 0))
            return false;
    close_value(parser->record, 0);
    return true;
}

enum mi_status mi_parse(struct mi_record *record, struct span line) {
    record->has_token = span_take_decimal(&line, &record->token);
    record->sigil = (char)(line.size ? line.data[0] : 0);
    record->class = span_of("");
    record->results = NULL;
    record->values.count = 0;
    bool is_text =
        record->sigil && strchr("~@&", record->sigil) && line.size > 1 && line.data[1] == '"';
    if (!is_text && !(record->sigil && strchr("^*+=", record->sigil)))
        return MI_NOT_A_RECORD;
    buffer_set(&record->line, line);
    if (!*buffer_text(&record->line))
        return MI_TOO_LARGE;
    struct parser parser = {record, record->line.data + 1, record->line.data + line.size,
                            MI_PARSED};
    if ((is_text ? parse_item(&parser, 0) : parse_results(&parser)) && parser.at != parser.end)
        expected(&parser, "',' or the end of the line");
    if (parser.status == MI_PARSED)
        record->results = record->values.items;
    return parser.status;
}

void mi_free(struct mi_record *record) {
    VECTOR_FREE(&record->values);
    buffer_free(&record->line);
}

const struct mi_value *mi_next(const struct mi_value *parent, const struct mi_value *previous) {
    if (!parent)
        return NULL;
    const struct mi_value *next = previous ? previous + previous->descendants + 1 : parent + 1;
    return next <= parent + parent->descendants ? next : NULL;
}

const struct mi_value *mi_find(const struct mi_value *tuple, const char *key) {
    struct span wanted = span_of(key);
    const struct mi_value *child = NULL;
    while ((child = mi_next(tuple, child)) && !span_equal(child->key, wanted))
        continue;
    return child;
}

struct span mi_text(const struct mi_value *tuple, const char *key) {
    const struct mi_value *value = mi_find(tuple, key);
    return value ? value->text : span_of("");
}

struct span mi_last_text(const struct mi_value *tuple, const char *key) {
    struct span text = span_of("");
    for (const struct mi_value *child = NULL; (child = mi_next(tuple, child));)
        if (span_is(child->key, key))
            text = child->text;
    return text;
}

void mi_add_quoted(struct buffer *command, struct span text) {
    buffer_add_byte(command, '"');
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte < 0x20 || byte == 0x7f)
            buffer_printf(command, "\\%03o", byte);
        else
            buffer_printf(command, byte == '"' || byte == '\\' ? "\\%c" : "%c", byte);
    }
    buffer_add_byte(command, '"');
}
