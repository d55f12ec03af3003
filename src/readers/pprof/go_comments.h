/* What follows the "#" of the comments that Go puts after a record of a text profile. */
#pragma once

#include "base/buffer.h"

struct go_frame {
    uint64_t address, line;
    struct span function, file;
};

/* "0x4b52c6  main.inner+0x46  /src/main.go:5" */
bool go_frame_parse(struct span comment, struct go_frame *frame);

/* Takes the next string of `labels: {"job":"a", "zone":"1"}`, which has keys and values in turn. */
bool go_label_take(struct span *comment, struct buffer *text);
