/* For formats with a line for each event: all but the time and the values is rendered once for each
 * detail. */
#pragma once

#include "model/cache.h"
#include "model/sink.h"

struct row_style {
    void (*head)(struct buffer *out, const struct detail *detail, uint64_t time_ns);
    void (*rest)(struct buffer *out, const struct detail *detail);
    void (*values)(struct buffer *out, const struct batch *batch, const struct event *event);
    void (*finding)(struct buffer *out, const struct finding *finding);
};

/* The state of such a sink. */
struct rows {
    struct cache spans;
    struct buffer rendered;
};

/* `end` ends each row, also a finding's. */
bool rows_write(struct sink *sink, const struct batch *batch, const struct row_style *style,
                struct span end);
void rows_release(void *state);
