/* Works out how a capture is laid out, which nothing in it states, by trying each way. */
#pragma once

#include "readers/swo/evidence.h"

enum { LAYOUT_BYTES = 16 * 1024 }; /* the most that is looked at */

struct swo_layout {
    bool is_framed;
    uint8_t source;      /* that carries the ITM's packets */
    size_t first_frame;  /* its offset */
    size_t source_count; /* that the frames have bytes of, with their padding */
    struct evidence evidence;
};

struct swo_layout layout_find(struct span head);

/* Whether the bytes are the start of a capture, beyond doubt. */
bool layout_recognise(struct span head);

/* For frames that may have slipped: where they start now, if the source is the same. */
struct swo_layout layout_find_frames(struct span bytes, uint8_t source);
