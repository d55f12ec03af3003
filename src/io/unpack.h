/* xz, bzip2 and lz4, through libarchive. */
#pragma once

#include "io/input.h"

bool unpack_recognises(struct span head);

/* NULL if there is no memory. Any other trouble is the new input's failure or damage. */
struct input *unpack_wrap(struct input *inner);
