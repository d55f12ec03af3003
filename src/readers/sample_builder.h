/* Collects the frames of a sample from a text format, and holds samples whose time comes later. */
#pragma once

#include "model/source.h"
#include "readers/frame_text.h"

struct sample_builder {
    VECTOR(const struct frame *) frames; /* innermost first */
    const struct thread *thread;
    bool is_partial;
    struct pool images; /* those that have had their load */
    size_t round_start; /* the first event in the batch that a time stamp would apply to */
};

/* False if the stack is too deep. */
bool sample_add_frame(struct sample_builder *builder, struct reader *reader,
                      const struct frame *frame);

/* A module whose image starts at `base` in a process. The first use adds its load. */
const struct mapping *sample_place_image(struct sample_builder *builder, struct reader *reader,
                                         uint64_t pid, struct span path, struct span build_id,
                                         uint64_t base);

/* Adds the sample `count` times, if it has frames. */
void sample_end(struct sample_builder *builder, struct reader *reader, uint64_t count);

/*
 * reader_pause(), for formats that pt-pmp wraps. It writes the time after a round of samples, so
 * the batch must keep the round until then.
 */
bool sample_pause(struct sample_builder *builder, struct reader *reader);

/* Whether it is what people put for the lines that they leave out: "...", "[snip]". */
bool line_is_omission(struct span line);

/* Parses `TS nanoseconds.seconds date`. */
bool sample_parse_stamp(struct span line, uint64_t *time_ns);
void sample_stamp_round(struct sample_builder *builder, struct reader *reader, uint64_t time_ns);

static inline void sample_builder_free(struct sample_builder *builder) {
    VECTOR_FREE(&builder->frames);
    pool_free(&builder->images);
}
