/* Loads and unloads, from the notices in a log of GDB/MI. */
#pragma once

#include "readers/gdb/mi_session.h"

/* Zeroed, it knows of none. */
struct mi_libraries {
    struct process_table processes;
    struct pool paths;
    struct memo addresses; /* for each path, where it has been loaded since its last unload */
};

/* Any other record is passed over. */
void mi_libraries_take(struct mi_libraries *libraries, struct batch *batch,
                       const struct mi_record *record);

void mi_libraries_free(struct mi_libraries *libraries);
