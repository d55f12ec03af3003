/* Puts the findings of a capture's streams, which are decoded side by side, into input order. */
#pragma once

#include "base/cursor.h"
#include "readers/pi/demux.h"

/* A zeroed merge is at its start. */
struct finding_merge {
    struct spool spool; /* where the streams put their findings aside */
    struct finding_queue {
        struct buffer piece;
        size_t next_piece;
        struct cursor rest;
        struct finding first;
        bool has_first;
    } queues[SLOTS + 1];
};

/* Fills the reader's batch. True once all are reported. */
bool finding_merge_read(struct finding_merge *merge, struct demux *demux);

void finding_merge_free(struct finding_merge *merge);
