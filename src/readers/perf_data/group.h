/* Samples that wait for their names, which are faster to find for many at once. */
#pragma once

#include "model/source.h"
#include "readers/modules/loaded_code.h"

struct grouped_sample {
    struct detail detail;
    uint64_t time_ns;
    size_t first_value;
};

/* A zeroed group is empty. */
struct sample_group {
    VECTOR(struct grouped_sample) samples;
    VECTOR(struct unnamed_stack) stacks; /* one for each sample */
    VECTOR(int64_t) values;
    unwound_stack addresses;
};

/* The detail lacks only its stack. There is a value for each of its quantities. */
void sample_group_add(struct sample_group *group, const struct detail *detail, uint64_t time_ns,
                      const int64_t *values, const unwound_stack *addresses);

static inline bool sample_group_is_full(const struct sample_group *group) {
    enum { MOST_SAMPLES = 128, MOST_ADDRESSES = 4096 };
    return group->samples.count >= MOST_SAMPLES || group->addresses.count >= MOST_ADDRESSES;
}

/* Moves the samples to the batch, in their order. */
void sample_group_flush(struct sample_group *group, struct loaded_code *code, struct batch *batch,
                        const struct read_hints *hints);

void sample_group_free(struct sample_group *group);
