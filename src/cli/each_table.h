/* What --each says of its files. */
#pragma once

#include "cli/session.h"
#include "io/file_list.h"

struct each_result {
    int status;
    struct sample_tally tally;
    struct finding_totals findings;
    char error[sizeof(tracemill_error)];
};

/* A row for each file, the worst first, and their total. */
void each_add_table(struct buffer *out, const struct file_list *files,
                    const struct each_result *results);

void each_add_json_error(struct buffer *out, const char *path, const struct each_result *result);
