/* The output of another program, as an input. */
#pragma once

#include "base/buffer.h"
#include "io/input.h"

/* The path by which the program finds the file that it is given. */
#define CHILD_FILE "/dev/fd/3"

/* It gets no standard input, and no way to a debuginfod server. NULL, with errno, if it cannot
 * start. */
struct input *child_open(const char *name, const char *const *command, int file);

/* Once all is read. False if the program failed; its last words are then added to `said`. */
bool child_succeeded(struct input *input, struct buffer *said);
