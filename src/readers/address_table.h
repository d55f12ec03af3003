/* The columns of a list of addresses, and its rows. formats/profiles.md has the rules. */
#pragma once

#include "model/event.h"

enum column {
    COLUMN_OTHER,
    COLUMN_PC,
    COLUMN_TIME,
    COLUMN_COUNT,
    COLUMN_LINK,
    COLUMN_CPU,
    COLUMN_THREAD
};

enum { MOST_TABLE_COLUMNS = 32 };

struct address_table {
    char separator;            /* ' ' for any blanks */
    size_t count, other_count; /* of columns: all, and those that are not read */
    uint8_t columns[MOST_TABLE_COLUMNS];
    uint64_t time_scale; /* nanoseconds in its unit, or 0 if the heading gives none */
    bool has_heading;
};

/* What it does not have is UNKNOWN or empty. */
struct address_row {
    uint64_t pc, time_ns, count, link, cpu;
    struct span pc_text, count_text, thread;
};

bool address_table_from_heading(struct address_table *table, struct span line);

/* For a list with no heading: an address, alone, after a time or before a count. */
bool address_table_from_row(struct address_table *table, struct span line);

bool address_table_row(const struct address_table *table, struct span line,
                       struct address_row *row);
