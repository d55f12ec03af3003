/* What `diff` has worked out, for its two ways of printing it. */
#pragma once

#include "analysis/verdict.h"
#include "cli/session.h"

struct diff {
    struct session *session;
    struct comparison comparison;
    struct output *output; /* for the text: not the session's, if that takes the page */
};

extern const char *const side_names[SIDES];

/* Each input of a folder is a run. */
bool diff_read_side(struct diff *diff, enum side side);

/* How many functions to list, if --top does not say. */
size_t diff_rows(const struct diff *diff, size_t usual);

/* Adds "step 0x8004 main: add r0, r1 (r0=0x2)". */
void diff_describe_event(struct buffer *out, const struct compared_event *event);

/* A mean amount, as a time if it is one. */
struct phrase diff_say_amount(const struct diff *diff, double amount);

void diff_print_table(struct buffer *out, const struct diff *diff);
void diff_print_text(const struct diff *diff);
void diff_print_json(const struct diff *diff);
