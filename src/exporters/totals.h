/* For formats that are written at the end, from a profile. Their state starts with this. */
#pragma once

#include "analysis/functions.h"
#include "analysis/summary.h"
#include "model/sink.h"

struct totals {
    struct profile profile;
    struct function_table functions; /* after totals_finish() */
    struct finding_totals findings;
};

bool totals_write(struct sink *sink, const struct batch *batch);
bool totals_finish(struct sink *sink);
void totals_release(void *state);

/* "211 samples missing", or an empty span. */
struct span totals_describe_loss(const struct totals *totals, struct buffer *scratch);
