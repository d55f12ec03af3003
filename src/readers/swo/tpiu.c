#include "readers/swo/tpiu.h"

#define FULL_SYNC "\xff\xff\xff\x7f"
#define HALF_SYNC "\xff\x7f"

enum { FIRST_RESERVED_SOURCE = 0x70, TRIGGER_SOURCE = 0x7d };

static void add_byte(struct tpiu_frame *frame, unsigned value, uint8_t source, size_t place) {
    frame->bytes[frame->count++] = (struct tpiu_byte){(uint8_t)value, source, (uint8_t)place};
}

/* The last byte has a bit for each even one: bit 0 of its data, or that its change comes late. */
static void unpack(const uint8_t *bytes, struct tpiu_frame *frame) {
    enum { LAST = TPIU_FRAME_BYTES - 1 };
    for (size_t place = 0; place < LAST; place += 2) {
        unsigned bit = bytes[LAST] >> place / 2 & 1;
        uint8_t earlier = frame->last_source;
        if (bytes[place] & 1) {
            frame->last_source = bytes[place] >> 1;
            frame->has_reserved_source |=
                frame->last_source >= FIRST_RESERVED_SOURCE && frame->last_source != TRIGGER_SOURCE;
        } else {
            add_byte(frame, bytes[place] | bit, earlier, place);
        }
        if (place + 1 < LAST)
            add_byte(frame, bytes[place + 1], bit ? earlier : frame->last_source, place + 1);
    }
}

void tpiu_frame_at(struct span bytes, uint8_t source, struct tpiu_frame *frame) {
    struct span sync = span_of(span_starts(bytes, HALF_SYNC) ? HALF_SYNC : FULL_SYNC);
    struct span before;
    *frame = (struct tpiu_frame){.kind = TPIU_INCOMPLETE, .last_source = source};
    sync = span_first(sync, bytes.size);
    if (bytes.size && span_equal(span_first(bytes, sync.size), sync)) {
        frame->kind = TPIU_SYNC;
        frame->size = sync.size;
    } else if (span_split(span_first(bytes, TPIU_LOOK_AHEAD), FULL_SYNC, &before, NULL)) {
        frame->kind = TPIU_BROKEN;
        frame->size = before.size;
        frame->last_source = TPIU_NO_SOURCE;
    } else if (bytes.size >= TPIU_FRAME_BYTES) {
        frame->kind = TPIU_DATA;
        frame->size = TPIU_FRAME_BYTES;
        unpack((const uint8_t *)bytes.data, frame);
    }
}
