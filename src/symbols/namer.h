/* Gives names to the frames of a batch's events. */
#pragma once

#include "symbols/stack_namer.h"

/* Samples that ended with no name, in one module. */
struct unnamed_tally {
    const struct module *module; /* NULL for addresses in no known module */
    uint64_t samples;
    bool has_symbols;
};

/* It enters the library itself, as it needs to. */
struct namer {
    struct symbol_library *library;
    struct warnings *warnings;
    bool collects_code;
    struct pool resolvers; /* for each input of the file being read */
    struct stack_namer stacks;

    uint64_t samples, named, doubtful;
    struct pool tallies;
    struct tables tallied_modules;

    struct cache details;
    VECTOR(struct event) events;
};

void namer_open(struct namer *namer, struct symbol_library *library, bool guess_callers,
                struct warnings *warnings);

/* It must see all of a file before it names any. Returns whether it needs the code in samples. */
bool namer_start_survey(struct namer *namer);
void namer_survey(struct namer *namer, const struct batch *batch);

/* A run is split where a load or an unload changes its name. */
void namer_apply(struct namer *namer, struct batch *batch);

void namer_free(struct namer *namer);
