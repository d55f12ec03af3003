#include "readers/swo/layout.h"

#include "readers/swo/tpiu.h"

/* Reads the bytes as that layout says, and adds up how many of them each source has. */
static struct swo_layout try_frames(struct span bytes, size_t first_frame, uint8_t source,
                                    size_t shares[TPIU_SOURCES]) {
    char packets[LAYOUT_BYTES];
    size_t size = 0;
    size_t faults = 0;
    struct tpiu_frame frame = {.size = first_frame, .last_source = TPIU_NO_SOURCE};
    bytes = span_first(bytes, LAYOUT_BYTES);
    do {
        bytes = span_after(bytes, frame.size);
        tpiu_frame_at(bytes, frame.last_source, &frame);
        faults += frame.kind == TPIU_BROKEN || frame.has_reserved_source;
        for (size_t i = 0; i < frame.count; i++) {
            shares[frame.bytes[i].source]++;
            if (frame.bytes[i].source == source)
                packets[size++] = (char)frame.bytes[i].value;
        }
    } while (frame.size);
    struct swo_layout layout = {true, source, first_frame,
                                evidence_gather((struct span){size ? packets : "", size})};
    layout.evidence.faults += faults;
    return layout;
}

static void keep_likelier(struct swo_layout *best, struct swo_layout other) {
    if (evidence_score(&other.evidence) > evidence_score(&best->evidence))
        *best = other;
}

struct swo_layout layout_find_frames(struct span bytes, uint8_t source) {
    size_t shares[TPIU_SOURCES] = {0};
    struct swo_layout best = try_frames(bytes, 0, source, shares);
    for (size_t first_frame = 1; first_frame < TPIU_FRAME_BYTES; first_frame++)
        keep_likelier(&best, try_frames(bytes, first_frame, source, shares));
    return best;
}

/* Frames with nothing in them have no fault either, so that alone does not make them likelier. */
static void keep_if_telling(struct swo_layout *best, struct swo_layout other) {
    if (evidence_score(&other.evidence) > 0)
        keep_likelier(best, other);
}

/* Most frames may come after a lost byte, so the first few decide where reading starts. */
static size_t find_first_frame(struct span head, struct swo_layout usual) {
    size_t unused[TPIU_SOURCES] = {0};
    head = span_first(head, 8 * TPIU_FRAME_BYTES);
    struct swo_layout best = try_frames(head, usual.first_frame, usual.source, unused);
    if (evidence_score(&best.evidence) <= 0)
        keep_likelier(&best, layout_find_frames(head, usual.source));
    return evidence_is_enough(&best.evidence) ? best.first_frame : usual.first_frame;
}

struct swo_layout layout_find(struct span head) {
    enum { MOST_SOURCES = 16 };
    head = span_first(head, LAYOUT_BYTES);
    struct swo_layout best = {.evidence = evidence_gather(head)};
    for (size_t first_frame = 0; first_frame < TPIU_FRAME_BYTES; first_frame++) {
        size_t shares[TPIU_SOURCES] = {0};
        size_t unused[TPIU_SOURCES] = {0};
        keep_if_telling(&best, try_frames(head, first_frame, TPIU_USUAL_SOURCE, shares));
        for (unsigned source = TPIU_USUAL_SOURCE + 1; source < TPIU_SOURCES; source++)
            if (shares[source] > head.size / MOST_SOURCES)
                keep_if_telling(&best, try_frames(head, first_frame, (uint8_t)source, unused));
    }
    if (best.is_framed)
        best.first_frame = find_first_frame(head, best);
    return best;
}
