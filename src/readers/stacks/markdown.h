/* Undoes what a bug tracker did to a frame that was pasted outside a block of code. */
#pragma once

#include "base/buffer.h"

/* Bug trackers add this zero-width space, so that a number or a name links to nothing. */
#define ZERO_WIDTH_ENTITY "&#8203;"

/* From `start` on. `is_escaped` says that its punctuation has backslashes before it. */
void markdown_undo(struct buffer *text, size_t start, bool is_escaped);
