/* The listings of `info proc mappings` and `info sharedlibrary`, before or after the backtraces. */
#pragma once

#include "model/processes.h"
#include "model/source.h"

/* Zeroed listings are empty. */
struct listed_mappings {
    struct process_table processes;
    bool has_any;
    size_t first_unbound; /* event of the batch */

    /* A file whose rows do not say which hold code, so that they become one mapping. */
    struct buffer image_path;
    struct interval image;
};

/* Takes a row or a heading of either listing. False for any other line. */
bool mappings_take_line(struct listed_mappings *listed, struct reader *reader, struct span line);

/* Gives the frames of the batch's latest events their mappings. Call it before the batch ends. */
void mappings_bind(struct listed_mappings *listed, struct reader *reader);

/* The same, at the end of a session of GDB. What follows may be of another process. */
void mappings_end_session(struct listed_mappings *listed, struct reader *reader);

void mappings_free(struct listed_mappings *listed);
