#include "tmill/places.h"

#include "base/buffer.h"

enum { REGION_BYTES = 1 << 24 };

static uint64_t origin_of(const struct frame *frame) {
    return frame->mapping && frame->flags & FRAME_HAS_ADDRESS ? frame->mapping->address : 0;
}

static uint64_t *latest(struct memo *memo, const void *entry) {
    return entry ? MEMO(memo, uint64_t, entry) : NULL;
}

enum column places_predict(struct places *places, const struct frame *frame, uint64_t *base) {
    const uint64_t *in_function = latest(&places->by_function, frame->function);
    const uint64_t *in_mapping = latest(&places->by_mapping, frame->mapping);
    if (in_function && *in_function) {
        *base = origin_of(frame) + *in_function;
        return COLUMN_FRAME_IN_FUNCTION;
    }
    *base = origin_of(frame) + (in_mapping ? *in_mapping : 0);
    return frame->mapping ? COLUMN_FRAME_IN_MAPPING : COLUMN_FRAME_ADDRESS;
}

size_t places_nearest(const struct places *places, uint64_t place) {
    size_t best = 0;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < RECENT_PLACES; i++) {
        uint64_t distance = zigzag(place - places->recent[i]);
        best = distance < least ? i : best;
        least = MIN(least, distance);
    }
    return best;
}

void places_note_recent(struct places *places, size_t used, uint64_t place) {
    bool is_near = zigzag(place - places->recent[used]) < 2 * (uint64_t)REGION_BYTES;
    size_t dropped = is_near ? used : RECENT_PLACES - 1;
    memmove(places->recent + 1, places->recent, dropped * sizeof place);
    places->recent[0] = place;
}

void places_note(struct places *places, const struct frame *frame) {
    uint64_t *in_function = latest(&places->by_function, frame->function);
    uint64_t *in_mapping = latest(&places->by_mapping, frame->mapping);
    if (in_function)
        *in_function = frame->address - origin_of(frame);
    if (in_mapping)
        *in_mapping = frame->address - origin_of(frame);
}

void places_restart(struct places *places) {
    memo_clear(&places->by_function);
    memo_clear(&places->by_mapping);
    memset(places->recent, 0, sizeof places->recent);
}

void places_free(struct places *places) {
    memo_free(&places->by_function);
    memo_free(&places->by_mapping);
}
