/* The options that `record` and `inject` share: which program to run, and an exact fault. */
#pragma once

#include "cli/session.h"
#include "record/record.h"

bool needs_gdb(const struct options *options);

/* These return what is wrong, or NULL. */
const char *problem_with_remote(const struct options *options);
const char *problem_with_output(const struct options *options);

/* Fills in the plan's program and its fault. `scratch` must last as long as the plan. */
const char *plan_program(struct session *session, struct record_plan *plan, struct buffer *scratch);
