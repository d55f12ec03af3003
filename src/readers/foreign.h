/* Formats that tracemill knows and does not read, so that it can refuse them by name. */
#pragma once

#include "base/span.h"

/* What a file that starts so is, and what to do about it; or NULL. */
const char *foreign_format(struct span head);
