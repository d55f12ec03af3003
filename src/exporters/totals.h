/* For formats that are written at the end, from a call table. Their state starts with this. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/summary.h"
#include "model/sink.h"

struct totals {
    struct call_table table;
    struct call_tree tree; /* after totals_finish() */
    struct finding_totals findings;
};

bool totals_begin(struct sink *sink, enum precision precision, unsigned keeps);
bool totals_write(struct sink *sink, const struct batch *batch);

/* Weighs the table. The second also groups it by function. */
bool totals_weigh(struct sink *sink);
bool totals_finish(struct sink *sink);

void totals_release(void *state);

/* "211 samples missing", or an empty span. */
struct span totals_describe_loss(const struct totals *totals, struct buffer *scratch);
