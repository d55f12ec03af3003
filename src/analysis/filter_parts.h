/* What the files of the filter share. */
#pragma once

#include "analysis/filter.h"

struct filter_verdict {
    const struct detail *detail; /* what passes in its place; NULL if nothing does */
    bool known, matches, is_excluded;
    struct idle_tally *idle; /* set if it is to be dropped as idle */
};

/* filter_threads.c. The second is only for a filter that has patterns for threads. */
bool filter_wants_thread(struct filter *filter, const struct detail *detail);
bool filter_wants_member(struct filter *filter, const struct member *member, const char *process);

void filter_survey_threads(struct filter *filter, const struct batch *batch);

/* The detail with its thread as its outermost frame, if that was asked for. */
const struct detail *filter_add_root(struct filter *filter, const struct detail *detail);

/* filter_calls.c. Whether an entry or an exit passes. It may add others ahead of it. */
bool filter_take_call(struct filter *filter, const struct event *event,
                      struct filter_verdict verdict, bool in_window);
void filter_forget_calls(struct filter *filter);

/* filter_findings.c */
void filter_findings(struct filter *filter, struct batch *batch, bool ends_file);
