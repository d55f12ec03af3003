#include "readers/address_table.h"

#include <ctype.h>

#include "readers/text/counts.h"

static bool parse_count(struct span text, uint64_t *count) {
    return count_take(&text, count) && !text.size;
}

static char separator_of(struct span line) {
    struct span rest = line;
    uint64_t count = 0;
    if (!span_contains(span_take_word(&rest), ",") && span_contains(rest, ",") &&
        parse_count(rest, &count))
        return ' ';
    for (const char *separator = ";,\t"; *separator; separator++)
        if (memchr(line.data, *separator, line.size))
            return *separator;
    return ' ';
}

/* With blanks between fields, a unit in brackets stays with its heading. */
static size_t split_fields(struct span line, char separator,
                           struct span fields[MOST_TABLE_COLUMNS]) {
    size_t count = 0;
    for (line = span_trim(line); line.size; count++) {
        size_t size = 0;
        for (bool is_quoted = false; size < line.size; size++) {
            is_quoted ^= line.data[size] == '"';
            bool has_unit =
                separator == ' ' && size + 1 < line.size && strchr("([", line.data[size + 1]);
            if (!is_quoted && !has_unit &&
                (separator == ' ' ? is_blank(line.data[size]) : line.data[size] == separator))
                break;
        }
        if (count == MOST_TABLE_COLUMNS)
            return 0;
        fields[count] = span_trim(span_first(line, size));
        if (span_take(&fields[count], "\""))
            span_take_suffix(&fields[count], "\"");
        line = span_after(line, size + 1);
        if (separator == ' ')
            span_take_blanks(&line);
    }
    return count;
}

/* In small letters, and with nothing between its words: "Time (µs)" is "timeus". */
static struct span plain_heading(struct span heading, char *letters, size_t room) {
    size_t size = 0;
    for (; heading.size && size < room; heading = span_after(heading, 1))
        if (is_letter(heading.data[0]) || span_starts(heading, "\u00b5") ||
            span_starts(heading, "\u03bc"))
            letters[size++] = (char)(is_letter(heading.data[0]) ? tolower(heading.data[0]) : 'u');
    return (struct span){letters, size};
}

/* The nanoseconds in "ms", "msec", "milliseconds" and their kin. Otherwise 0. */
static uint64_t unit_named(struct span name) {
    static const char *const prefixes[][2] = {{"", "s"},     {"m", "ms"},     {"milli", "ms"},
                                              {"u", "us"},   {"micro", "us"}, {"n", "ns"},
                                              {"nano", "ns"}};
    static const char *const seconds[] = {"sec", "secs", "seconds", NULL};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        struct span rest = name;
        if (span_take(&rest, prefixes[i][0]) && span_is_any(rest, seconds))
            return time_unit_named(span_of(prefixes[i][1]));
    }
    return time_unit_named(name);
}

static bool is_time_heading(struct span name, uint64_t *scale) {
    static const char *const starts[] = {"timestamp", "time", "ts", "t", ""};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct span unit = name;
        if (name.size && span_take(&unit, starts[i]) && (!unit.size || (*scale = unit_named(unit))))
            return true;
    }
    return false;
}

/* "samples", "sample_count" or "num_hits", but not "cycle_count". */
static bool is_count_heading(struct span name) {
    static const char *const starts[] = {"",      "sample", "hit", "pc",
                                         "total", "n",      "num", "numberof"};
    static const char *const ends[] = {"count",       "counts",    "cnt",  "samples", "hits",
                                       "occurrences", "frequency", "freq", "weight",  NULL};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct span end = name;
        if (span_take(&end, starts[i]) && span_is_any(end, ends))
            return true;
    }
    return span_is(name, "n");
}

static enum column column_named(struct span name, uint64_t *time_scale) {
    static const char *const names[][8] = {
        [COLUMN_PC] = {"pc", "ip", "programcounter", "pcsample", "pcvalue", "address", "addr"},
        [COLUMN_LINK] = {"lr", "link"},
        [COLUMN_CPU] = {"cpu", "core"},
        [COLUMN_THREAD] = {"thread", "task"}};
    for (unsigned column = 0; column < COUNT_OF(names); column++)
        if (column == COLUMN_COUNT ? is_count_heading(name) : span_is_any(name, names[column]))
            return column;
    return is_time_heading(name, time_scale) ? COLUMN_TIME : COLUMN_OTHER;
}

/* Many a table has an address and is no list of samples, such as one of symbols with their sizes.
 */
bool address_table_from_heading(struct address_table *table, struct span line) {
    struct span fields[MOST_TABLE_COLUMNS];
    span_take(&line, "#");
    *table = (struct address_table){.separator = separator_of(line), .has_heading = true};
    table->count = split_fields(line, table->separator, fields);
    unsigned seen = 0;
    bool says_address = false;
    for (size_t i = 0; i < table->count; i++) {
        char letters[24];
        uint64_t scale = 0;
        struct span name = plain_heading(fields[i], letters, sizeof letters);
        enum column column = column_named(name, &scale);
        column = seen & 1U << column || span_contains(fields[i], "%") ? COLUMN_OTHER : column;
        table->other_count += column == COLUMN_OTHER;
        seen |= 1U << column;
        table->columns[i] = (uint8_t)column;
        table->time_scale = column == COLUMN_TIME ? scale : table->time_scale;
        says_address |= column == COLUMN_PC && span_starts(name, "addr");
        if (span_is(name, "size") || span_is(name, "type") || span_ends(name, "stack"))
            return false;
    }
    bool tells_of_samples =
        !table->other_count ||
        (seen & (1U << COLUMN_TIME | 1U << COLUMN_COUNT) && 2 * table->other_count <= table->count);
    return seen & 1U << COLUMN_PC && (!says_address || tells_of_samples);
}

bool address_table_from_row(struct address_table *table, struct span line) {
    struct span fields[MOST_TABLE_COLUMNS];
    *table = (struct address_table){.separator = separator_of(line),
                                    .columns = {COLUMN_PC, COLUMN_COUNT}};
    table->count = split_fields(line, table->separator, fields);
    if (table->count == 2 && span_contains(fields[0], ".")) {
        table->columns[0] = COLUMN_TIME;
        table->columns[1] = COLUMN_PC;
    }
    return table->count == 1 || table->count == 2;
}

static bool parse_hex(struct span text, uint64_t *value) {
    if (!span_take(&text, "0x"))
        span_take(&text, "0X");
    return span_to_hex(text, value);
}

/* Where fields are split by semicolons, a comma is the decimal sign. */
static bool parse_time(struct span text, uint64_t scale, uint64_t *time_ns) {
    enum { LARGEST_EXPONENT = 19 };
    struct span power = span_of("0");
    char digits[40];
    uint64_t exponent = 0;
    if (!span_split(text, "e", &text, &power))
        span_split(text, "E", &text, &power);
    bool is_small = span_take(&power, "-");
    if (!is_small)
        span_take(&power, "+");
    if (text.size > sizeof digits || !span_to_decimal(power, &exponent) ||
        exponent > LARGEST_EXPONENT)
        return false;
    for (size_t i = 0; i < text.size; i++)
        digits[i] = (char)(text.data[i] == ',' ? '.' : text.data[i]);
    return time_from_digits((struct span){digits, text.size}, scale,
                            is_small ? -(int)exponent : (int)exponent, time_ns);
}

static bool parse_field(const struct address_table *table, enum column column, struct span text,
                        struct address_row *row) {
    switch (column) {
    case COLUMN_PC:
        row->pc_text = text;
        return parse_hex(text, &row->pc);
    case COLUMN_TIME:
        return parse_time(text, table->time_scale ? table->time_scale : NS_PER_SECOND,
                          &row->time_ns);
    case COLUMN_COUNT:
        row->count_text = text;
        return parse_count(text, &row->count);
    case COLUMN_LINK:
        return !text.size || parse_hex(text, &row->link);
    case COLUMN_CPU:
        return span_to_decimal(text, &row->cpu) && row->cpu <= UINT32_MAX;
    case COLUMN_THREAD:
        row->thread = text;
        return true;
    default:
        return true;
    }
}

bool address_table_row(const struct address_table *table, struct span line,
                       struct address_row *row) {
    struct span fields[MOST_TABLE_COLUMNS];
    size_t count = split_fields(line, table->separator, fields);
    *row = (struct address_row){UNKNOWN, UNKNOWN, 1, UNKNOWN, .cpu = UNKNOWN};
    for (size_t i = 0; i < table->count; i++)
        if (!parse_field(table, table->columns[i], i < count ? fields[i] : span_of(""), row))
            return false;
    for (size_t i = table->count; i < count; i++)
        if (fields[i].size && table->columns[table->count - 1] != COLUMN_OTHER &&
            table->columns[table->count - 1] != COLUMN_THREAD)
            return false;
    return count && (count == table->count || table->has_heading);
}
