/* Names the places in a live program, from the files that it runs. */
#pragma once

#include "record/native/journal.h"
#include "symbols/namer.h"

/* A zeroed namer needs only its first three members. */
struct place_namer {
    struct tables *tables;
    struct warnings *warnings;
    struct symbol_library *library; /* the user's, or NULL */
    struct pool symbols;            /* of each image */
    struct cache places;
};

/* With a library, call this between library_enter() and library_leave(). */
struct location place_locate(struct place_namer *namer, const struct place *place);

/* Its function at the root, and on it those that are inlined there. */
const struct stack *place_frames(struct place_namer *namer, const struct place *place);

const struct mapping *mapping_of_code(struct tables *tables, const struct code *code);

void place_namer_free(struct place_namer *namer);
