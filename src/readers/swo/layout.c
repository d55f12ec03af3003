#include "readers/swo/layout.h"

#include "readers/swo/tpiu.h"

enum { FIRST_FRAMES_BYTES = 8 * TPIU_FRAME_BYTES };

/* Reads the bytes as that layout says, and adds up how many of them each source has. */
static struct swo_layout try_frames(struct span bytes, size_t first_frame, uint8_t source,
                                    size_t shares[TPIU_SOURCES]) {
    char packets[LAYOUT_BYTES];
    size_t size = 0;
    size_t faults = 0;
    memset(shares, 0, TPIU_SOURCES * sizeof *shares);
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
    struct swo_layout layout = {.is_framed = true,
                                .source = source,
                                .first_frame = first_frame,
                                .evidence =
                                    evidence_gather((struct span){size ? packets : "", size})};
    for (size_t i = 0; i < TPIU_SOURCES; i++)
        layout.source_count += shares[i] > 0;
    layout.evidence.faults += faults;
    return layout;
}

static void keep_likelier(struct swo_layout *best, struct swo_layout other) {
    if (evidence_score(&other.evidence) > evidence_score(&best->evidence))
        *best = other;
}

struct swo_layout layout_find_frames(struct span bytes, uint8_t source) {
    size_t shares[TPIU_SOURCES];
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
    size_t unused[TPIU_SOURCES];
    head = span_first(head, FIRST_FRAMES_BYTES);
    struct swo_layout best = try_frames(head, usual.first_frame, usual.source, unused);
    if (evidence_score(&best.evidence) <= 0)
        keep_likelier(&best, layout_find_frames(head, usual.source));
    return evidence_is_enough(&best.evidence) ? best.first_frame : usual.first_frame;
}

struct swo_layout layout_find(struct span head) {
    enum { SMALLEST_SHARE = 16 };
    head = span_first(head, LAYOUT_BYTES);
    struct swo_layout best = {.evidence = evidence_gather(head)};
    for (size_t first_frame = 0; first_frame < TPIU_FRAME_BYTES; first_frame++) {
        size_t shares[TPIU_SOURCES];
        size_t unused[TPIU_SOURCES];
        keep_if_telling(&best, try_frames(head, first_frame, TPIU_USUAL_SOURCE, shares));
        for (unsigned source = TPIU_USUAL_SOURCE + 1; source < TPIU_SOURCES; source++)
            if (shares[source] > head.size / SMALLEST_SHARE)
                keep_if_telling(&best, try_frames(head, first_frame, (uint8_t)source, unused));
    }
    if (best.is_framed)
        best.first_frame = find_first_frame(head, best);
    return best;
}

/* Every packet that counts as evidence has a control character that text lacks. */
static bool may_hold_packets(struct span head) {
    for (size_t i = 0; i < head.size; i++)
        if ((uint8_t)head.data[i] <= 0x17 && (head.data[i] < '\t' || head.data[i] > '\r'))
            return true;
    return false;
}

/* Machine code that repeats may read as frames too, but of more sources than a device has. */
static bool is_convincing(struct swo_layout layout) {
    enum { MOST_SOURCES = 5 };
    return evidence_is_enough(&layout.evidence) && layout.source_count <= MOST_SOURCES;
}

bool layout_recognise(struct span head) {
    if (!may_hold_packets(span_first(head, LAYOUT_BYTES)))
        return false;
    struct swo_layout layout = layout_find(head);
    if (is_convincing(layout))
        return true;
    /* Frames that follow a lost byte seem to have many sources, so those before it must do. */
    size_t unused[TPIU_SOURCES];
    head = span_first(head, FIRST_FRAMES_BYTES);
    return layout.is_framed && layout.evidence.near_samples &&
           is_convincing(try_frames(head, layout.first_frame, layout.source, unused));
}
