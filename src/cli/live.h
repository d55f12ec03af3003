/* The options that `record` and `inject` share: which program to run, and an exact fault. */
#pragma once

#include "cli/session.h"
#include "live/program.h"

bool needs_gdb(const struct options *options);

/* These return what is wrong, or NULL. */
const char *problem_with_remote(const struct options *options);
const char *problem_with_output(const struct options *options); /* in live_output.c */

/* Fills in the program and its fault. `scratch` must last as long as it. */
const char *plan_program(struct session *session, struct live_program *program,
                         struct buffer *scratch);
