/* The frames in which the TPIU's formatter mixes the bytes of several sources. */
#pragma once

#include "base/span.h"

enum {
    TPIU_FRAME_BYTES = 16,
    TPIU_LOOK_AHEAD = TPIU_FRAME_BYTES + 3, /* to see a synchronisation that starts in a frame */
    TPIU_SOURCES = 128,
    TPIU_NO_SOURCE = 0, /* of padding, and of bytes before the first change of source */
    TPIU_USUAL_SOURCE = 1,
};

enum tpiu_kind {
    TPIU_INCOMPLETE, /* the bytes end before it does */
    TPIU_SYNC,
    TPIU_BROKEN, /* a synchronisation comes before its end */
    TPIU_DATA,
};

struct tpiu_frame {
    enum tpiu_kind kind;
    size_t size;
    bool has_reserved_source;
    uint8_t last_source; /* which the next frame starts with */
    size_t count;
    struct tpiu_byte {
        uint8_t value, source, place;
    } bytes[TPIU_FRAME_BYTES - 1];
};

/* Decodes the frame that the bytes start with, given the last source of the one before. */
void tpiu_frame_at(struct span bytes, uint8_t source, struct tpiu_frame *frame);
