/* From a core's threads to their stacks. */
#pragma once

#include "readers/core/mappings.h"
#include "readers/modules/loaded_code.h"

/* Opening needs a zeroed one. */
struct core_stacks {
    struct core_mappings *mappings;
    const struct architecture *architecture; /* NULL if it has no row */
    struct loaded_code loaded;
    uint64_t pid;
    uint64_t spare_frames; /* threads that share one stack could take for ever */
    unwound_stack unwound;
};

void core_stacks_open(struct core_stacks *stacks, struct core_mappings *mappings);

/* Adds a load to the reader's batch. All of them must come before the first stack. */
void core_stacks_load(struct core_stacks *stacks, const struct core_mapping *mapping);

/* Sets a sample's stack, and whether it is partial. Fails if the user gave a wrong file for it. */
bool core_stacks_take(struct core_stacks *stacks, const struct core_thread *thread,
                      struct detail *sample);

void core_stacks_free(struct core_stacks *stacks);
