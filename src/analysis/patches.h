/* Unnamed code by module and offset. Addresses that lie close together are one patch. */
#pragma once

#include "base/buffer.h"
#include "model/tables.h"

struct patch {
    const char *module;
    bool is_placed; /* if not, its module's place is unknown, and these are addresses */
    uint64_t first, last;
};

typedef VECTOR(struct patch) patch_list;

/* From all the unnamed frames in the tables. */
void patches_find(patch_list *patches, const struct tables *tables);

/* "libz.so.1+0x3a40-0x3b10". Like frame_label() for a frame that is in no patch. */
struct span patch_label(const patch_list *patches, const struct frame *frame,
                        struct buffer *scratch);
