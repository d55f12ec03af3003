/* Names and numbers in the tables that people read. */
#pragma once

#include "analysis/call_table.h"

/* Adds a name for display: unless `whole`, with its templates and parameters cut to fit `room`. */
void display_name(struct buffer *out, struct span name, size_t room, bool whole);

/* A count, or a duration. */
struct phrase display_amount(const struct table_part *part, uint64_t amount);

/* The columns of the terminal, or a usual width if the output is not one. */
size_t display_width(int fd);
