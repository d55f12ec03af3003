/* Loads and unloads, from the notices in a log of GDB/MI. */
#pragma once

#include "readers/gdb/mi_session.h"

/* Any other record is passed over. */
void mi_libraries_take(struct process_table *processes, struct batch *batch,
                       const struct mi_record *record);
