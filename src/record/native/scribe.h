/* Turns the tracer's journal into a trace, with names from the files that the programs ran. */
#pragma once

#include "record/native/place_names.h"
#include "record/recording.h"

/* A zeroed scribe needs only its recording and its namer. */
struct scribe {
    struct recording *recording;
    struct place_namer namer;
    VECTOR(const struct frame *) frames;
    struct buffer scratch;
};

void scribe_write(struct scribe *scribe, struct page *page);
void scribe_free(struct scribe *scribe);
