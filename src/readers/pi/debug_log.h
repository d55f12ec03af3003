/* A container printed to the debug port: blocks of base64 on lines marked <PIPROF>. */
#pragma once

#include "readers/pi/demux.h"

struct debug_log {
    struct buffer block;    /* lost lines are zeros here */
    VECTOR(uint64_t) lines; /* the number of each line of the block; 0 for a lost one */
    size_t rules_in_a_row;
    bool has_last_line;
    bool reported; /* a loss in this block */
};

enum score debug_log_score(struct span line);

/* Fills the batch. Sets `ended` at the end of the log. */
bool debug_log_read(struct debug_log *log, struct demux *demux, bool *ended);

void debug_log_free(struct debug_log *log);
