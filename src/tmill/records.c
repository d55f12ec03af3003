#include "tmill/records.h"

enum { NEIGHBOUR_ABSENT, NEIGHBOUR_PLAIN, NEIGHBOUR_WITH_CHECKSUM };

static void neighbour_pack(struct buffer *out, const struct neighbour *sample) {
    buffer_add_byte(out, !sample->known         ? NEIGHBOUR_ABSENT
                         : sample->has_checksum ? NEIGHBOUR_WITH_CHECKSUM
                                                : NEIGHBOUR_PLAIN);
    if (!sample->known)
        return;
    buffer_add_varint(out, sample->tick);
    buffer_add_varint(out, sample->address);
    if (sample->has_checksum)
        buffer_add_varint(out, sample->checksum);
}

static struct neighbour neighbour_unpack(struct cursor *cursor) {
    uint64_t form = cursor_bounded(cursor, NEIGHBOUR_WITH_CHECKSUM);
    struct neighbour sample = {.known = form, .has_checksum = form == NEIGHBOUR_WITH_CHECKSUM};
    if (sample.known) {
        sample.tick = cursor_varint(cursor);
        sample.address = (uint32_t)cursor_bounded(cursor, UINT32_MAX);
    }
    if (sample.has_checksum)
        sample.checksum = (uint32_t)cursor_bounded(cursor, UINT32_MAX);
    return sample;
}

void finding_pack(struct buffer *out, const struct finding *finding) {
    buffer_add_varint(out, finding->kind);
    buffer_add_varint(out, finding->unit);
    buffer_add_varint(out, finding->links_only);
    buffer_add_varint(out, finding->place);
    buffer_add_varint(out, finding->missing);
    buffer_add_varint(out, finding->time_ns);
    buffer_add_varint(out, finding->duration_ns);
    neighbour_pack(out, &finding->before);
    neighbour_pack(out, &finding->after);
    buffer_add_sized(out, finding->message);
    buffer_add_sized(out, finding->input);
    buffer_add_sized(out, finding->bytes);
    if (finding->bytes.size)
        buffer_add_varint(out, finding->bytes_offset);
}

struct finding finding_unpack(struct cursor *cursor) {
    struct finding finding = {0};
    finding.kind = (enum finding_kind)cursor_bounded(cursor, FINDING_KINDS - 1);
    finding.unit = (enum place_unit)cursor_bounded(cursor, PLACE_NONE);
    finding.links_only = cursor_bounded(cursor, 1);
    finding.place = cursor_varint(cursor);
    finding.missing = cursor_varint(cursor);
    finding.time_ns = cursor_varint(cursor);
    finding.duration_ns = cursor_varint(cursor);
    finding.before = neighbour_unpack(cursor);
    finding.after = neighbour_unpack(cursor);
    finding.message = cursor_sized(cursor);
    finding.input = cursor_sized(cursor);
    finding.bytes = cursor_sized(cursor);
    if (finding.bytes.size)
        finding.bytes_offset = cursor_varint(cursor);
    return finding;
}

void named_bytes_pack(struct buffer *out, struct named_bytes item) {
    buffer_add_sized(out, item.name);
    buffer_add_sized(out, item.bytes);
}

struct named_bytes named_bytes_unpack(struct cursor *cursor) {
    struct named_bytes item;
    item.name = cursor_sized(cursor);
    item.bytes = cursor_sized(cursor);
    return item;
}

void segment_range_pack(struct buffer *out, const struct segment_range *range) {
    buffer_add_varint(out, range->offset);
    buffer_add_varint(out, range->earliest);
    buffer_add_varint(out, range->latest);
    buffer_add_varint(out, range->only_timed_samples);
}

struct segment_range segment_range_unpack(struct cursor *cursor) {
    struct segment_range range;
    range.offset = cursor_varint(cursor);
    range.earliest = cursor_varint(cursor);
    range.latest = cursor_varint(cursor);
    range.only_timed_samples = cursor_bounded(cursor, 1);
    return range;
}
