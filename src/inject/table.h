/* A campaign's table, as CSV with a row for each run. */
#pragma once

#include "inject/injection.h"

/* How the instructions of a campaign's faults were drawn. */
enum coverage {
    COVERAGE_EXACT,   /* not at all: the user chose one */
    COVERAGE_COUNTED, /* from a count of them */
    COVERAGE_TIMED,
    COVERAGE_PARTIAL, /* from only a part of those that were asked for */
    COVERAGES
};

/* A command may hold a password, so a table has only a digest, and one too short to confirm it. */
struct campaign_digests {
    uint32_t command, options, golden;
};

/* What every row of a campaign repeats. */
struct campaign_facts {
    uint64_t seed, golden_ns, timeout_ns;
    enum coverage coverage;
    struct campaign_digests digests;
};

struct fault_row {
    uint64_t run;
    enum outcome outcome;
    enum fault_site site;
    enum fault_model model;
    struct injection injection;
    char ending[ENDING_BYTES]; /* empty if it did not end in time */
    struct campaign_facts facts;
};

extern const char *const coverage_names[COVERAGES];
extern const char fault_table_heading[];

void fault_table_add_row(struct buffer *out, const struct fault_row *row);

/* In table_reader.c. A zeroed reader needs only its first two members. */
struct table_reader {
    const char *path;
    tracemill_error *error;
    struct input *input;
    uint64_t line;
    struct span text; /* of the last row, with its line break */
    struct buffer field;
};

/* False at the end, and on failure. A last row that is cut short is left out. */
bool table_reader_next(struct table_reader *reader, struct fault_row *row);
void table_reader_close(struct table_reader *reader);
