/* The stacks that Perfetto's samples refer to, with their frames, mappings and source lines. */
#pragma once

#include "analysis/stack_table.h"
#include "model/sink.h"

/* What has been sent. Zeroed, that is nothing. */
struct perfetto_stacks {
    struct pool functions, path_parts, build_ids, sites;
    uint32_t frames_sent;
    struct memo mappings_sent, stacks_sent;
    VECTOR(uint32_t) path;
    struct buffer scratch;
};

/* Sends a stack of the table, unless that was done. */
void perfetto_send_stack(struct perfetto_stacks *stacks, struct buffer *out,
                         const struct stack_table *table, uint32_t stack);

/* This comes last, since a later frame may show that an address has more than one line. */
bool perfetto_send_lines(struct perfetto_stacks *stacks, struct sink *sink);

void perfetto_stacks_free(struct perfetto_stacks *stacks);
