/* The page of a comparison, coloured by change. */
#pragma once

#include "analysis/verdict.h"

bool diff_page_write(struct comparison *comparison, struct buffer *out, tracemill_error *error);
