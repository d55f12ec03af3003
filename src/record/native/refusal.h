/* Says why the kernel refuses perf_event_open, and the one command that changes that. */
#pragma once

#include "base/error.h"

/* Takes the call's errno. Returns false. */
bool fail_refused(tracemill_error *error, int failure);
