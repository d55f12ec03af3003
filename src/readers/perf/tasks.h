/* What perf's records tell of processes: their threads, names and mappings. */
#pragma once

#include "model/processes.h"
#include "model/source.h"
#include "readers/perf/lines.h"

/* What follows the place on a frame's line. Far fewer of these differ than there are frames. */
struct perf_symbol {
    const char *function, *module;
    bool is_inlined, has_module;
    const struct frame *label; /* with nothing but what labels it, once that is asked for */
};

/* Where a frame was seen. One on a sample's first line has an address, never an offset. */
struct perf_spot {
    uint64_t pid, place;
    bool is_in_chain;
};

/* Zeroed, it knows of none. */
struct perf_tasks {
    struct process_table processes;
    struct pool texts, by_tid, files;
    bool prints_offsets; /* for the frames of a call chain, where no mapping settles it */
};

/* Takes a line whose rest is a PERF_RECORD_. False if that is over a limit. */
bool perf_take_record(struct perf_tasks *tasks, struct reader *reader,
                      const struct perf_header *header);

/* Whose mappings a sample's frames are in: failing its process, its thread. */
uint64_t perf_pid(const struct perf_tasks *tasks, const struct perf_header *header);

const struct thread *perf_thread(struct perf_tasks *tasks, struct tables *tables,
                                 const struct perf_header *header);

/* Gives a frame its mapping, and its address or offset. */
void perf_place(struct perf_tasks *tasks, struct tables *tables, const struct perf_symbol *symbol,
                struct perf_spot spot, struct frame *frame);

void perf_tasks_free(struct perf_tasks *tasks);
