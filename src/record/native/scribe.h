/* Turns the tracer's journal into a trace, with names from the files that the programs ran. */
#pragma once

#include "record/native/journal.h"
#include "record/recording.h"

/* A zeroed scribe needs only its recording. */
struct scribe {
    struct recording *recording;
    struct pool symbols; /* of each image */
    struct cache places;
    VECTOR(const struct frame *) frames;
    struct buffer scratch;
};

void scribe_write(struct scribe *scribe, struct page *page);
void scribe_free(struct scribe *scribe);
