/* What other readers need to know of uftrace. */
#pragma once

#include "model/event.h"

/* The state that a thread enters at such a mark, as a flag of a detail, or 0. */
uint16_t uftrace_mark_state(const struct detail *mark);
