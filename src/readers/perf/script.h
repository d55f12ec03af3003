/* The text of `perf script`. The reader of perf.data has the same state first, and these handlers.
 */
#pragma once

#include "readers/perf/chain.h"

struct perf_script {
    struct perf_tasks tasks;
    bool has_samples, has_chains, has_modules, has_lost_events, is_lost;

    /* The sample being read. */
    bool is_open, is_in_chain;
    struct detail sample;
    uint64_t time_ns;
    int64_t value;
    uint64_t pid;
    struct perf_chain chain;

    /* Most samples measure what the one before did. */
    struct cache validity; /* holds nothing, and tells when the next is void */
    text_list quantity;
    bool had_period;
};

bool perf_script_open(struct reader *reader);
enum score perf_script_score(struct span line);
size_t perf_script_digest(struct span line, void *into);
bool perf_script_line(struct reader *reader, struct span line);
bool perf_script_end(struct reader *reader);
void perf_script_release(void *state);
