/* From an address at a time in one trace to the function that was there. */
#pragma once

#include "model/batch.h"
#include "symbols/code_match.h"
#include "symbols/fit.h"

/* Set `library`, survey the whole trace, settle, and then ask. */
struct resolver {
    struct symbol_library *library;
    bool has_executables; /* so samples' code is worth collecting */
    struct address_space space;
    struct memo segment_tables, surveyed;
    VECTOR(struct placed_table) loose; /* named by the user, and tied to no loaded module */
    struct code_matcher matcher;
};

struct location {
    struct span module;
    const struct symbol_table *table;      /* NULL if the module has no symbols */
    const struct function_range *function; /* NULL if none covers the address */
    uint64_t link_address;
};

void resolver_open(struct resolver *resolver, struct symbol_library *library);

/* Learns of loads and of sampled code: a load may come long after the samples that need it. */
void resolver_survey(struct resolver *resolver, const struct batch *batch);
void resolver_settle(struct resolver *resolver);

/* `module` is what the trace says, or NULL. `valid` shrinks to when the answer holds. */
struct location resolver_find(struct resolver *resolver, uint64_t address, uint64_t time_ns,
                              const char *module, struct interval *valid);

/* For a sample that carries its code. The table is NULL if no executable has that code there. */
struct location resolver_find_code(struct resolver *resolver, const struct detail *sample);

void resolver_free(struct resolver *resolver);
