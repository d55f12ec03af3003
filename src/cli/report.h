/* What `report` has worked out, for its two ways of printing it. */
#pragma once

#include "analysis/breakdown.h"
#include "analysis/neighbours.h"
#include "analysis/outline.h"
#include "analysis/readings.h"
#include "cli/session.h"

/* The first are those of enum breakdown_kind. Threads by name have no section of their own. */
enum {
    SECTION_FUNCTIONS = BREAKDOWNS,
    SECTION_CALLS,
    SECTION_TREE,
    SECTION_PATHS,
    SECTION_OFFSETS,
    SECTION_COUNTERS,
    SECTIONS
};

extern const char *const section_names[SECTIONS];

struct report {
    struct session *session;
    bool shows[SECTIONS];
    struct summary summary;
    struct profile profile;
    patch_list patches;
    struct function_table table;
    struct function_table patched; /* for the offsets in JSON, whose `table` has whole modules */
    struct ranking functions, calls, offsets, counters;
    struct readings readings;
    struct breakdown breakdowns[BREAKDOWNS];
    struct outline outline;
    struct neighbours neighbours;
    size_t spare_frames; /* that the JSON may yet list of deep stacks */
    struct buffer scratch;
};

/* How many of `count` rows to list, if --top does not say. */
size_t report_rows(const struct report *report, size_t count, size_t usual);

void report_print_text(struct report *report);
bool report_print_json(struct report *report);
