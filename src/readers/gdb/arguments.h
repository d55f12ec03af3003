/* The argument list in a frame of GDB's. Its values may hold any text, and are never kept. */
#pragma once

#include "base/span.h"

/* Splits "NAME (ARGUMENTS" around the " (". A C++ name may have parentheses of its own. */
bool arguments_find(struct span text, struct span *name, struct span *arguments);

/* Moves past the parenthesis that closes the list. False if the text ends before it. */
bool arguments_skip(struct span *arguments);

/* Whether the text ends inside a quoted string. */
bool arguments_end_in_string(struct span text);
