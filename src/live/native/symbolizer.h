/* Names the frames of a live program, from the files that it runs. */
#pragma once

#include "live/native/code_map.h"
#include "symbols/namer.h"
#include "unwind/unwind.h"

/* A zeroed symbolizer needs only its first three members. */
struct live_symbolizer {
    struct tables *tables;
    struct warnings *warnings;
    struct symbol_library *library; /* the user's, or NULL */
    struct pool symbols;            /* of each image */
    struct cache frames;
};

/* With a library, call this between library_enter() and library_leave(). */
struct location live_symbolizer_locate(struct live_symbolizer *symbolizer,
                                       const struct unwound_frame *unwound);

/* Its function at the root, and on it those that are inlined there. */
const struct stack *live_symbolizer_frames(struct live_symbolizer *symbolizer,
                                           const struct unwound_frame *unwound);

/* The same, but the caller, or NULL, may settle which function shared code ran as. */
const struct stack *live_symbolizer_called_frames(struct live_symbolizer *symbolizer,
                                                  const struct unwound_frame *unwound,
                                                  const struct unwound_frame *caller);

const struct mapping *mapping_of_code(struct tables *tables, const struct code *code);

void live_symbolizer_free(struct live_symbolizer *symbolizer);
