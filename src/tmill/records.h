/* The rows of the blocks that are not stored by column. */
#pragma once

#include "model/batch.h"
#include "tmill/block.h"

void finding_pack(struct buffer *out, const struct finding *finding);

/* The result points into the cursor's bytes. Check the cursor for failure. */
struct finding finding_unpack(struct cursor *cursor);
struct finding finding_unpack_v1(struct cursor *cursor);

void named_bytes_pack(struct buffer *out, struct named_bytes item);
struct named_bytes named_bytes_unpack(struct cursor *cursor);

void segment_range_pack(struct buffer *out, const struct segment_range *range);
struct segment_range segment_range_unpack(struct cursor *cursor, unsigned version);
