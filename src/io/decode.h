/* Undoes how a file was saved: its compression, and the encoding that a byte-order mark declares.
 */
#pragma once

#include "io/input.h"

/* Takes over the input, and closes it on failure. NULL passes through. */
struct input *input_decode(struct input *input, tracemill_error *error);
