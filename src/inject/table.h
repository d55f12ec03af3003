/* A campaign's table, as CSV with a row for each run. */
#pragma once

#include "inject/trial.h"

void fault_table_add_heading(struct buffer *out);
void fault_table_add_row(struct buffer *out, const struct inject_plan *plan,
                         const struct trial *trial);
