/* Android's native frames, which its runtime also prints among Java's. */
#pragma once

#include "readers/stacks/frame_grammar.h"

void android_parse_frame(struct span text, struct parsed_frame *frame);
