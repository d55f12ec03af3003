/* Android's native frames, which its runtime also prints among Java's. */
#pragma once

#include "readers/stacks/frame_grammar.h"

void android_parse_frame(struct span text, struct parsed_frame *frame);

/* "----- pid 7 at 2024-02-03 10:11:12 -----" */
bool android_parse_process(struct span line, uint64_t *pid);
