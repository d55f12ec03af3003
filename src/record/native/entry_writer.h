/* Turns the sampler's entries into a trace, with names from the files that the programs ran. */
#pragma once

#include "live/native/symbolizer.h"
#include "readers/modules/kernel.h"
#include "record/native/entry_queue.h"
#include "record/recording.h"

/* A zeroed writer needs only its recording and its symbolizer. */
struct entry_writer {
    struct recording *recording;
    struct live_symbolizer symbolizer;
    struct kernel_symbols kernel;
    VECTOR(const struct frame *) frames;
    struct buffer scratch;
};

void entry_writer_write(struct entry_writer *writer, struct entry_page *page);
void entry_writer_free(struct entry_writer *writer);
