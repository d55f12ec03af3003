/* The text of `perf script`. The reader of perf.data has the same state first, and these handlers.
 */
#pragma once

#include "readers/perf/tasks.h"

struct perf_script {
    struct perf_tasks tasks;
    bool has_samples, has_chains, has_modules, has_lost_events, is_lost;

    /* The sample being read. */
    bool is_open, is_in_chain;
    struct detail sample;
    uint64_t time_ns;
    int64_t value;
    VECTOR(struct frame) frames;
};

bool perf_script_open(struct reader *reader);
enum score perf_script_score(struct span line);
bool perf_script_line(struct reader *reader, struct span line);
bool perf_script_end(struct reader *reader);
void perf_script_release(void *state);
