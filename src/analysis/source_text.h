/* The text of a frame's source line. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

/* False if its file is not at hand, or is no source code. */
bool source_line_text(const struct frame *frame, struct buffer *text);
