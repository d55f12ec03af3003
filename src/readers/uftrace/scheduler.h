/* Reads perf-cpuN.dat, where the kernel told of switches, new and ended tasks, and their names. */
#pragma once

#include "readers/uftrace/recording.h"

/* Gives each task the last name that it had. The file is read to its end, and nothing reported. */
void scheduler_name_tasks(struct recording *recording, struct folder_file *file);

/* Adds marks until the batch is full, or closes the file at its end. */
bool scheduler_read(struct recording *recording, struct folder_file *file);
