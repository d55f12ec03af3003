/* What the user is told of the filters, once a trace has been read. */
#pragma once

#include "analysis/filter.h"

/* `filtered` is what to call the trace. */
void say_how_filtering_went(const struct filter *filter, const char *filtered);
