/* Tells waiting for work from waiting for a lock or a disk. docs/analyzing.md has the rule. */
#pragma once

#include "analysis/stack_matcher.h"
#include "functions/traits.h"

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

/* One sample cannot show that another thread waits for it, unless it has DETAIL_HOLDER. */
enum idle_verdict { NOT_IDLE, IDLE_UNLESS_HOLDER, IDLE_BY_RULE };

enum idle_verdict judge_idleness(struct idleness *idleness, const struct tables *tables,
                                 const struct detail *sample);

/* What a user would call an idle sample by: its innermost function that is the program's own. */
const char *idle_place(struct idleness *idleness, const struct tables *tables,
                       const struct detail *sample);

void idleness_free(struct idleness *idleness);
