/* Checks of what the code relies on. They run in the sanitizer builds, and cost others nothing. */
#pragma once

#ifdef TRACEMILL_CHECK_INVARIANTS
#include <assert.h>
#define INVARIANT(condition) assert(condition)
#else
#define INVARIANT(condition) ((void)sizeof(condition))
#endif
