/* The signals that mean a crash, however a text spells them. */
#pragma once

#include "base/span.h"

/*
 * The name, as "SIGSEGV", of one that the text has by its name or its description, or starts with
 * by its number. Empty if there is none.
 */
struct span crash_signal_in(struct span text);
