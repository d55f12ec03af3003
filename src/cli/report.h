/* What `report` has worked out, for its two ways of printing it. */
#pragma once

#include "analysis/breakdown.h"
#include "analysis/crashes.h"
#include "analysis/neighbours.h"
#include "analysis/paths.h"
#include "analysis/waits.h"
#include "cli/session.h"

/* The first are those of enum breakdown_kind. Threads by name have no section of their own. */
enum {
    SECTION_FUNCTIONS = BREAKDOWNS,
    SECTION_CALLS,
    SECTION_TREE,
    SECTION_PATHS,
    SECTION_OFFSETS,
    SECTION_COUNTERS,
    SECTION_WAITS,
    SECTION_CRASHES,
    SECTIONS
};

extern const char *const section_names[SECTIONS];

struct report {
    struct session *session;
    bool shows[SECTIONS];
    tracemill_table *totals;
    const struct table_part *part; /* these three are of that */
    const struct summary *summary;
    const struct call_tree *tree;
    struct call_tree by_range;          /* for JSON, whose `tree` has whole modules */
    const struct call_tree *of_offsets; /* one of those two */
    id_list functions, calls, offsets;
    struct ranking counters;
    struct breakdown breakdowns[BREAKDOWNS];
    struct paths paths;
    struct neighbours neighbours;
    struct waits waits;
    struct crashes crashes;
    size_t spare_frames; /* that the JSON may yet list of deep stacks */
    uint32_t *depths;    /* of the stacks or paths that it is listing */
    struct buffer scratch;
};

/* How many of `count` rows to list, if --top does not say. */
size_t report_rows(const struct report *report, size_t count, size_t usual);

static inline const struct function *report_function(const struct report *report, uint32_t id) {
    return function_at(&report->tree->functions.list, id);
}

void report_print_text(struct report *report);
bool report_print_json(struct report *report);

/* Items of the JSON, from the files that print their sections. */
void json_wait_group(struct json *json, struct report *report, const struct wait_group *group);
void json_crash_group(struct json *json, struct report *report, const struct crash_group *group);
