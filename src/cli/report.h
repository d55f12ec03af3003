/* What `report` has worked out, for its two ways of printing it. */
#pragma once

#include "analysis/breakdown.h"
#include "cli/session.h"

/* The first are those of enum breakdown_kind. */
enum { SECTION_FUNCTIONS = BREAKDOWNS, SECTION_CALLS, SECTION_TREE, SECTIONS };

extern const char *const section_names[SECTIONS];

struct report {
    struct session *session;
    bool shows[SECTIONS];
    struct summary summary;
    struct profile profile;
    struct function_table table;
    struct ranking functions, calls;
    struct breakdown breakdowns[BREAKDOWNS];
    struct buffer scratch;
};

/* How many of `count` rows to list, if --top does not say. */
size_t report_rows(const struct report *report, size_t count, size_t usual);

void report_print_text(struct report *report);
bool report_print_json(struct report *report);
