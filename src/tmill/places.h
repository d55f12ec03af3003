/* What a frame's address or offset is stored as a difference from. Writer and reader agree on it.
 */
#pragma once

#include "base/memo.h"
#include "tmill/columns.h"

/* In place of a region, WHOLE_PLACE says that the place is stored as it is, and joins none. */
enum { RECENT_PLACES = 8, WHOLE_PLACE = RECENT_PLACES };

/* Zeroed, they are those of a segment's start. */
struct places {
    struct memo by_function, by_mapping; /* the latest of each, less its mapping's address */
    uint64_t recent[RECENT_PLACES];      /* each in a region of its own, the latest first */
};

/* The base for a frame, and the column of its difference. With COLUMN_FRAME_ADDRESS it has none. */
enum column places_predict(struct places *places, const struct frame *frame, uint64_t *base);

/* For such a frame: the recent place that is the best base. */
size_t places_nearest(const struct places *places, uint64_t place);

void places_note_recent(struct places *places, size_t used, uint64_t place);
void places_note(struct places *places, const struct frame *frame);

void places_restart(struct places *places);
void places_free(struct places *places);
