/* What --each says of its inputs. */
#pragma once

#include "cli/session.h"

struct each_result {
    int status;
    struct sample_tally tally;
    struct finding_totals findings;
    char error[sizeof(tracemill_error)];
};

/* "file" if each input is one, or else "input". */
const char *each_noun(const struct input_list *list);

/* A row for each input, the worst first, and their total. */
void each_add_table(struct buffer *out, const struct input_list *list,
                    const struct each_result *results);

/* Adds the members that say which input a line is of. */
void each_json_input(struct json *json, const struct listed_input *input);

void each_add_json_error(struct buffer *out, const struct listed_input *input,
                         const struct each_result *result);
