/* Gives names to the frames of a batch's events. */
#pragma once

#include "symbols/resolver.h"

/* Samples that ended with no name, in one module. */
struct unnamed_tally {
    const char *module; /* NULL for addresses in no known module */
    uint64_t samples;
    bool has_symbols;
};

struct namer {
    struct resolver resolver;
    bool guess_callers;

    uint64_t samples, named, doubtful;
    struct pool tallies, module_names;

    struct tables *tables;
    struct memo details, frames;
    VECTOR(const struct frame *) stack;
    VECTOR(struct event) events;
};

/* A run is split where a load or an unload changes its name. */
void namer_apply(struct namer *namer, struct batch *batch);

/* Frees the resolver too. */
void namer_free(struct namer *namer);
