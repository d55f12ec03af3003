/* What perf's records tell of processes: their threads, names and mappings. */
#pragma once

#include "model/processes.h"
#include "model/source.h"
#include "readers/perf/lines.h"

/* Zeroed, it knows of none. */
struct perf_tasks {
    struct process_table processes;
    struct pool texts, by_tid, files;
    bool prints_offsets; /* for the frames of a call chain, where no mapping settles it */
};

/* Takes a line whose rest is a PERF_RECORD_. False if that is over a limit. */
bool perf_take_record(struct perf_tasks *tasks, struct reader *reader,
                      const struct perf_header *header);

/* For the files whose mappings do not say. */
void perf_note_build(struct perf_tasks *tasks, struct span path, struct span build_id);

const struct thread *perf_thread(struct perf_tasks *tasks, struct tables *tables,
                                 const struct perf_header *header);

/* Gives a frame its mapping, and its address or offset. A frame on a sample's first line has an
 * address. */
void perf_place(struct perf_tasks *tasks, struct tables *tables, const struct thread *thread,
                const struct perf_frame *text, bool is_in_chain, struct frame *frame);

void perf_tasks_free(struct perf_tasks *tasks);
