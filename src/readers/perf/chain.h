/* The call chain of the sample that is being read. */
#pragma once

#include "readers/perf/strays.h"
#include "readers/perf/tasks.h"

struct perf_link {
    struct frame frame;
    const struct frame *label; /* in place of that, if it is not NULL */
};

/* A zeroed chain is empty. */
struct perf_chain {
    VECTOR(struct perf_link) links; /* innermost first */
    bool needs_places; /* an inlined frame with no name is labelled by where its caller is */
    bool knows_code;   /* a link is in a module of the process, so perf knew its mappings */
    bool has_strays;
    struct stray_count strays; /* of all chains */
    struct cache symbols;
    struct cache samples; /* where only labels are wanted: recent details, by a hash of them */
    VECTOR(const void *) key;
};

/* For a line that will soon be read. */
void perf_symbol_prefetch(const struct perf_chain *chain, const struct perf_frame_line *line);

/* Valid until the next call. NULL if there is no memory. */
struct perf_symbol *perf_symbol_of(struct perf_chain *chain, struct tables *tables,
                                   const struct perf_frame_line *line);

/* Adds the caller of the frames so far. */
void perf_chain_add(struct perf_chain *chain, struct perf_tasks *tasks, const struct reader *reader,
                    struct perf_symbol *symbol, const struct perf_spot *spot);

/* Interns the sample with the chain for its stack, and empties that. */
const struct detail *perf_chain_take(struct perf_chain *chain, const struct reader *reader,
                                     const struct detail *sample);

void perf_chain_free(struct perf_chain *chain);
