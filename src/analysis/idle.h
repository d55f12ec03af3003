/* Tells waiting for work from waiting for a lock or a disk. docs/analyzing.md has the rule. */
#pragma once

#include "analysis/stack_matcher.h"

/* The user's corrections: patterns for functions whose stacks are always idle, or never. */
struct idle_rules {
    word_list idle, busy;
};

struct idleness {
    struct stack_matcher idle, busy;
    struct cache of_functions, of_modules; /* what their names say */
    struct buffer scratch;
};

/* The rules may be NULL. */
void idleness_open(struct idleness *idleness, const struct idle_rules *rules);

bool sample_is_idle(struct idleness *idleness, const struct tables *tables,
                    const struct detail *sample);

/* What a user would call an idle sample by: its innermost function that is the program's own. */
const char *idle_place(const struct detail *sample);

void idleness_free(struct idleness *idleness);
