/* For formats with a line for each event: all but the time is rendered once for each detail. */
#pragma once

#include "base/memo.h"
#include "model/sink.h"

struct row_style {
    void (*head)(struct buffer *out, const struct detail *detail, uint64_t time_ns);
    void (*rest)(struct buffer *out, const struct detail *detail);
    void (*finding)(struct buffer *out, const struct finding *finding);
};

/* The state of such a sink. */
struct rows {
    struct memo spans;
    struct buffer rendered;
};

bool rows_write(struct sink *sink, const struct batch *batch, const struct row_style *style);
void rows_release(void *state);
