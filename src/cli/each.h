/* --each: runs a command on one input at a time, on all cores, and ends with a table. */
#pragma once

#include "cli/session.h"

/* Runs in a process of its own, in a session that is narrowed to the input with that index. */
typedef int each_job(struct session *session, size_t index, void *context);

/* Lists the operands' files. The output, if it is a folder among them, is left out. */
bool each_list(struct session *session, struct file_list *files);

/* What the jobs print comes out in the order of the inputs. Returns the worst exit status. */
int each_run(struct session *session, const struct input_list *list, each_job *job, void *context);
