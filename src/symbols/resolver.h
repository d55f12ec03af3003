/* From an address, in a process at a time, to the function that was there. It serves one input. */
#pragma once

#include "model/processes.h"
#include "symbols/code_match.h"
#include "symbols/loose.h"

/* Open it, survey the whole input, settle, and then ask, all from inside the library. */
struct resolver {
    struct symbol_library *library;
    bool collects_code;
    struct process_table processes;
    struct pool tied_tables; /* to a module, by its name or by its code */
    struct pool loaded_names, loaded_builds;
    struct memo tables_by_mapping;
    struct cache surveyed;
    struct loose_tables loose;
    struct code_matcher matcher;
};

struct query {
    uint64_t address;
    bool is_offset;                /* in its mapping's module, and no address */
    const struct mapping *mapping; /* what the trace says, or NULL */
    uint64_t pid, time_ns;         /* or UNKNOWN */
};

static inline struct query query_for(uint64_t address) {
    return (struct query){.address = address, .pid = UNKNOWN, .time_ns = UNKNOWN};
}

void resolver_open(struct resolver *resolver, struct symbol_library *library, bool collects_code);

/* Learns of loads and of sampled code: a load may come long after the samples that need it. */
void resolver_survey(struct resolver *resolver, const struct batch *batch);
void resolver_settle(struct resolver *resolver);

/* `valid` shrinks to when the answer holds. */
struct location resolver_find(struct resolver *resolver, struct query query,
                              struct interval *valid);

/* In the files that apply without a trace. No sample is ever named by this. */
struct variable_location resolver_find_variable(struct resolver *resolver, uint64_t address);

/* For a sample that carries its code. The table is NULL if no executable has that code there. */
struct location resolver_find_code(struct resolver *resolver, const struct detail *sample);

void resolver_free(struct resolver *resolver);
