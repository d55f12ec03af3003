/* Program counters from a debug probe or a home-made sampler: one a line, or in a table. */
#include "readers/address_table.h"
#include "readers/formats.h"

enum { ROWS_TO_SEE = 200, LINES_BEFORE = 20, ROWS_THAT_WOULD_SHOW_HEX = 20 };

struct survey {
    struct address_table table;
    size_t rows, lines_before, lines_among;
    size_t pairs; /* of addresses, with no heading to say what they are */
    size_t width; /* of the addresses, or SIZE_MAX if they differ */
    bool shows_hex, has_prefix;
};

struct addresses {
    struct survey survey;
    bool has_started, has_rows;
    uint64_t last_time_ns;
};

static const struct address_table plain_list = {' ', 1, .columns = {COLUMN_PC}};

static bool is_comment(struct span line) {
    size_t blank = 0;
    while (blank < line.size && strchr(" \t,;-", line.data[blank]))
        blank++;
    return blank == line.size || span_starts(line, "#") || span_starts(line, "//") ||
           span_starts(line, "```");
}

static bool has_digits(struct span text) {
    while (text.size && !is_digit(text.data[0]))
        text = span_after(text, 1);
    return text.size;
}

/* "add" and "face" are hex too, and may be the functions of folded stacks. */
static bool shows_hex(struct span text) {
    bool has_letter = false;
    for (size_t i = 0; i < text.size; i++)
        has_letter |= is_letter(text.data[i]);
    return has_letter && has_digits(text) && text.size > 3;
}

/* A plain address may follow a logger's time stamp, or a label as in "pc: 0x8d40" and "PC=8d40". */
static bool take_lead_in(struct span *line) {
    size_t start = line->size;
    while (start && !strchr(" \t=:", line->data[start - 1]))
        start--;
    struct span lead = span_first(*line, start);
    size_t stamp = 0;
    while (stamp < lead.size && strchr("0123456789.,:+-/TZ[]()<>| \t", lead.data[stamp]))
        stamp++;
    struct span label = span_after(lead, stamp);
    *line = span_after(*line, start);
    if (label.size)
        return (span_starts(label, "pc") || span_starts(label, "PC")) &&
               label.size < strlen("pc=00000000");
    return (span_split(lead, ":", NULL, &lead) && span_contains(lead, ":")) ||
           span_contains(lead, "]") || span_contains(lead, ">");
}

static bool parse_row(const struct address_table *table, struct span line,
                      struct address_row *row) {
    return address_table_row(table, line, row) ||
           (table->count == 1 && take_lead_in(&line) && address_table_row(table, line, row));
}

static bool find_table(struct address_table *table, struct span line) {
    struct address_row row;
    if (address_table_from_row(table, line) && address_table_row(table, line, &row))
        return true;
    *table = plain_list;
    return parse_row(table, line, &row) || address_table_from_heading(table, line);
}

/* "PC samples" has the look of a heading. The first row shows whether it was one. */
static bool was_title(const struct survey *survey, struct span line) {
    struct address_table other;
    struct address_row row;
    return !survey->rows && survey->table.has_heading && survey->table.separator == ' ' &&
           !is_comment(line) && !parse_row(&survey->table, line, &row) && find_table(&other, line);
}

static struct survey survey_text(struct span text) {
    struct survey survey = {0};
    struct buffer scratch = {0};
    bool has_table = false;
    bool may_be_cut = !span_ends(text, "\n");
    for (struct span line; survey.rows < ROWS_TO_SEE && survey.lines_before < LINES_BEFORE &&
                           lines_take(&text, &scratch, &line);) {
        struct address_row row;
        has_table = has_table && !was_title(&survey, line);
        bool is_first = !has_table && (has_table = find_table(&survey.table, line));
        if (is_comment(line) || (is_first && survey.table.has_heading))
            continue;
        survey.pairs += !(has_table && survey.table.has_heading) && address_table_is_pair(line);
        if (!has_table || !parse_row(&survey.table, line, &row)) {
            ++*(survey.rows ? &survey.lines_among : &survey.lines_before);
            continue;
        }
        if (!survey.rows++)
            survey.width = row.pc_text.size;
        else if (survey.width != row.pc_text.size && (text.size || !may_be_cut))
            survey.width = SIZE_MAX;
        survey.shows_hex |= shows_hex(row.pc_text);
        survey.has_prefix |= span_starts(row.pc_text, "0x");
    }
    buffer_free(&scratch);
    return survey;
}

static bool has_doubtful_column(const struct survey *survey) {
    return 10 * survey->pairs > 9 * (survey->rows + survey->lines_among) &&
           2 * survey->pairs > survey->lines_before;
}

/* "0x8d40 12" is a folded stack too, and means the same. */
static bool recognise(struct span head) {
    struct survey survey = survey_text(span_first(head, 64 * KIB));
    const struct address_table *table = &survey.table;
    bool is_folded = !table->has_heading && table->count == 2 && table->columns[0] == COLUMN_PC &&
                     is_blank(table->separator) && survey.has_prefix;
    bool has_addresses =
        survey.shows_hex || survey.width == 8 || survey.width == 16 || table->has_heading;
    if (has_doubtful_column(&survey))
        return true; /* to say so */
    return survey.rows > survey.lines_before + survey.lines_among &&
           survey.lines_among <= MAX(survey.rows / 10, 2) && has_addresses && !is_folded;
}

static void doubt_unit(struct reader *reader, const struct address_table *table) {
    if (memchr(table->columns, COLUMN_TIME, table->count) && !table->time_scale)
        reader_remark(
            reader, "unit",
            "times are read as seconds; a heading such as time_ms or time_us gives another unit");
}

static bool open_list(struct reader *reader) {
    struct addresses *list = reader->state;
    const struct survey *survey = &list->survey;
    list->survey = survey_text(input_peek(reader->input, 64 * KIB));
    if (!survey->rows)
        list->survey.table = plain_list;
    if (has_doubtful_column(survey))
        return fail(reader->error, TRACEMILL_FOREIGN,
                    "%s: the second column looks like addresses, not counts; say what it is in a "
                    "heading, such as \"pc lr\" or \"pc count\"",
                    reader->input->name);
    if (survey->table.other_count &&
        !memchr(survey->table.columns, COLUMN_COUNT, survey->table.count) &&
        !memchr(survey->table.columns, COLUMN_TIME, survey->table.count))
        reader_remark(reader, "columns",
                      "each row is one sample; if a column has counts, head it \"count\"");
    if (survey->rows >= ROWS_THAT_WOULD_SHOW_HEX && !survey->shows_hex)
        reader_remark(reader, "hex",
                      "the addresses are read as hex, though none has a letter; decimal ones must "
                      "be converted first");
    doubt_unit(reader, &survey->table);
    return true;
}

static void add_row(struct reader *reader, const struct address_row *row) {
    struct addresses *list = reader->state;
    struct tables *tables = reader->tables;
    struct thread thread = {.pid = UNKNOWN, .tid = UNKNOWN};
    if (!span_to_decimal(row->thread, &thread.tid))
        thread = (struct thread){UNKNOWN, UNKNOWN, .name = tables_string(tables, row->thread)};
    struct detail sample = {.cpu = row->cpu == UNKNOWN ? 0 : (uint32_t)row->cpu,
                            .thread = tables_thread(tables, &thread)};
    sample.flags =
        (row->cpu == UNKNOWN ? 0 : DETAIL_HAS_CPU) | (row->link == UNKNOWN ? 0 : DETAIL_HAS_LINK);
    sample.sample.link = row->link == UNKNOWN ? 0 : row->link;
    sample.stack =
        tables_push(tables, &(struct frame){.address = row->pc, .flags = FRAME_HAS_ADDRESS}, NULL);
    if (row->time_ns < list->last_time_ns && row->cpu == UNKNOWN)
        reader_report(reader, at_line(FINDING_BACKWARDS, reader->lines.number),
                      "the time goes back from %s s to %s s", say_seconds(list->last_time_ns).text,
                      say_seconds(row->time_ns).text);
    list->last_time_ns = row->time_ns == UNKNOWN ? 0 : row->time_ns;
    batch_add_event(reader->batch, tables_detail(tables, &sample), row->time_ns, row->count);
}

/* Tables may be joined, and the later have other columns or units. Blanks part prose too. */
static bool take_heading(struct reader *reader, struct span line) {
    struct addresses *list = reader->state;
    struct address_table *table = &list->survey.table;
    struct address_table heading;
    if (!address_table_from_heading(&heading, line))
        return false;
    if (list->has_rows && table->has_heading && heading.separator == table->separator &&
        (heading.separator != ' ' || heading.count == table->count)) {
        *table = heading;
        doubt_unit(reader, table);
    }
    return true;
}

static bool take_line(struct reader *reader, struct span line) {
    struct addresses *list = reader->state;
    struct address_table heading;
    struct address_row row;
    if (reader_pause(reader))
        return true;
    list->has_started = list->has_started || address_table_from_heading(&heading, line);
    if (is_comment(line))
        return true;
    bool is_row = parse_row(&list->survey.table, line, &row);
    bool is_cut = is_row && reader->lines.unterminated && list->has_started &&
                  row.pc_text.size < list->survey.width && list->survey.width != SIZE_MAX;
    if (!is_row || is_cut) {
        if ((list->has_started || span_starts(span_trim(line), "0x")) &&
            !take_heading(reader, line))
            reader_report(reader, at_bad_line(reader), "expected a whole address in hex%s",
                          list->survey.table.count > 1 ? ", and the other columns" : "");
        return is_cut || reader_pass(reader);
    }
    list->has_started = list->has_rows = true;
    if (row.pc == UINT32_MAX && row.count) { /* what a Cortex-M's sampling register then reads */
        struct finding gap =
            finding_during(at_line(FINDING_GAP, reader->lines.number), row.time_ns, 0);
        gap.missing = row.count;
        reader_report(
            reader, gap,
            "%s missing: 0xffffffff says that the core was halted, or could not be sampled",
            say_count(row.count, "sample").text);
    } else if (row.count) {
        add_row(reader, &row);
    }
    return true;
}

/* It is told by `recognise`, from many lines together. */
static enum score score(struct span line) {
    (void)line;
    return SCORE_NONE;
}

const struct reader_format addresses_reader = {
    .name = "addresses",
    .description = "a list or a table of program counters",
    .state_size = sizeof(struct addresses),
    .recognise = recognise,
    .score = score,
    .open = open_list,
    .line = take_line,
    .has_plain_records = true,
};
