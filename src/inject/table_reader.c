/* Reads a campaign's table back, also after a spreadsheet or a script has requoted it. */
#include <inttypes.h>
#include <stdio.h>

#include "inject/table.h"
#include "io/input.h"
#include "live/gdb/gdb.h"

enum { LONGEST_ROW = 16 * KIB };

struct fields {
    struct span rest;
    struct buffer *field;
};

/* Valid until the next is taken. */
static struct span take_field(struct fields *fields) {
    struct span *rest = &fields->rest;
    struct span piece;
    fields->field->size = 0;
    while (span_take(rest, "\"") && span_split(*rest, "\"", &piece, rest))
        buffer_add(fields->field, piece.data, piece.size + span_starts(*rest, "\""));
    piece = *rest;
    if (!span_split(*rest, ",", &piece, rest))
        *rest = span_after(*rest, rest->size);
    buffer_add_span(fields->field, piece);
    return buffer_span(fields->field);
}

static bool take_text(struct fields *fields, char *text, size_t room) {
    struct span field = take_field(fields);
    if (field.size > 1 && field.data[0] == '\'' && strchr("=+-@\t", field.data[1]))
        field = span_after(field, 1);
    snprintf(text, room, "%.*s", SPAN_FORMAT(field));
    return true;
}

/* These three take an empty field for 0. */
static bool take_number(struct fields *fields, uint64_t *number) {
    struct span field = take_field(fields);
    return !field.size || span_to_decimal(field, number);
}

static bool take_address(struct fields *fields, uint64_t *address) {
    struct span field = take_field(fields);
    return !field.size || span_to_address(field, address);
}

static bool take_value(struct fields *fields, struct register_value *value) {
    struct span digits = take_field(fields);
    value->size = WIDEST_REGISTER;
    if (digits.size && (!span_take(&digits, "0x") || digits.size > 2 * WIDEST_REGISTER))
        return false;
    for (size_t i = 0; i < digits.size; i++) {
        unsigned digit = digit_value(digits.data[digits.size - 1 - i]);
        if (digit > 0xf)
            return false;
        value->bytes[i / 2] |= (uint8_t)(digit << i % 2 * 4);
    }
    return true;
}

/* Returns `count` for a name that is not among them. */
static unsigned take_choice(struct fields *fields, const char *const *names, unsigned count) {
    struct span field = take_field(fields);
    unsigned choice = 0;
    while (choice < count && !span_is(field, names[choice]))
        choice++;
    return choice;
}

static bool take_digests(struct fields *fields, struct campaign_digests *digests) {
    struct span field = take_field(fields);
    uint64_t parts[3] = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if ((i && !span_take(&field, "-")) || !span_take_hex(&field, &parts[i]))
            return false;
    *digests =
        (struct campaign_digests){(uint32_t)parts[0], (uint32_t)parts[1], (uint32_t)parts[2]};
    return true;
}

/* A register's name goes into commands for GDB. */
static bool take_fault(struct fields *fields, struct fault_row *row) {
    struct injection *fault = &row->injection;
    struct position *position = &fault->position;
    uint64_t word_bytes = 0;
    bool is_read = take_number(fields, &position->thread) &&
                   take_text(fields, position->function, sizeof position->function) &&
                   take_address(fields, &position->address) &&
                   take_text(fields, position->instruction, sizeof position->instruction) &&
                   take_text(fields, fault->register_name, sizeof fault->register_name) &&
                   take_value(fields, &fault->before) && take_value(fields, &fault->after) &&
                   take_text(fields, row->ending, sizeof row->ending) &&
                   take_address(fields, &fault->word.address) && take_number(fields, &word_bytes) &&
                   take_text(fields, fault->word.label, sizeof fault->word.label);
    fault->word.size = (size_t)word_bytes;
    fault->is_in = word_bytes || fault->register_name[0];
    return is_read && word_bytes <= sizeof(uint64_t) &&
           (!fault->register_name[0] || is_plain(span_of(fault->register_name), "_"));
}

static bool parse_row(struct fields *fields, struct fault_row *row) {
    struct campaign_facts *facts = &row->facts;
    *row = (struct fault_row){0};
    return take_number(fields, &row->run) && row->run &&
           (row->outcome = take_choice(fields, outcome_names, OUTCOMES)) < OUTCOMES &&
           (row->site = take_choice(fields, site_names, FAULT_SITES)) < FAULT_SITES &&
           (row->model = take_choice(fields, model_names, FAULT_MODELS)) < FAULT_MODELS &&
           take_fault(fields, row) && take_number(fields, &facts->seed) &&
           take_number(fields, &facts->golden_ns) && take_number(fields, &facts->timeout_ns) &&
           (facts->coverage = take_choice(fields, coverage_names, COVERAGES)) < COVERAGES &&
           take_digests(fields, &facts->digests) &&
           (!row->injection.is_in || moment_parse(take_field(fields), &row->injection.moment));
}

/* False if the input ends first. A quoted name may hold a line break. */
static bool take_line(struct table_reader *reader, struct fields *fields) {
    input_consume(reader->input, reader->text.size);
    struct span text = input_peek(reader->input, LONGEST_ROW);
    bool is_quoted = false;
    size_t size = 0;
    for (; size < text.size && (is_quoted || text.data[size] != '\n'); size++)
        is_quoted ^= text.data[size] == '"';
    reader->line++;
    reader->text = span_first(text, size + 1);
    *fields = (struct fields){span_first(text, size), &reader->field};
    span_take_suffix(&fields->rest, "\r");
    return size < text.size || size == LONGEST_ROW;
}

static bool has_heading(struct table_reader *reader) {
    struct fields fields;
    struct span wanted = span_of(fault_table_heading);
    take_line(reader, &fields);
    if (!reader->text.size)
        return true;
    span_take_suffix(&wanted, "\n");
    for (bool has_more = true; has_more;) {
        struct span name = wanted;
        has_more = span_split(wanted, ",", &name, &wanted);
        if (!span_equal(take_field(&fields), name))
            return fail(reader->error, TRACEMILL_FOREIGN,
                        "%s: not the table of a campaign of this version, since it lacks the "
                        "column %.*s",
                        reader->path, SPAN_FORMAT(name));
    }
    return true;
}

bool table_reader_next(struct table_reader *reader, struct fault_row *row) {
    struct fields fields;
    if (!reader->input &&
        (!(reader->input = input_open(reader->path, reader->error)) || !has_heading(reader)))
        return false;
    if (!take_line(reader, &fields)) {
        input_check(reader->input, reader->error);
        return false;
    }
    return parse_row(&fields, row) ||
           fail(reader->error, TRACEMILL_FOREIGN, "%s:%" PRIu64 ": not a row that inject wrote",
                reader->path, reader->line);
}

void table_reader_close(struct table_reader *reader) {
    input_close(reader->input);
    buffer_free(&reader->field);
}
