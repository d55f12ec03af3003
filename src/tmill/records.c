#include "tmill/records.h"

enum { NEIGHBOUR_ABSENT, NEIGHBOUR_PLAIN, NEIGHBOUR_WITH_CHECKSUM };

enum { CONCERNS_TIME = 1, CONCERNS_THREAD = 2 };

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

static void finding_pack_v1(struct buffer *out, const struct finding *finding) {
    buffer_add_varint(out, finding->kind);
    buffer_add_varint(out, finding->unit);
    buffer_add_varint(out, finding->links_only);
    buffer_add_varint(out, finding->place);
    buffer_add_varint(out, finding->missing);
    buffer_add_varint(out, finding->has_time ? finding->time_ns : 0);
    buffer_add_varint(out, finding->duration_ns);
    neighbour_pack(out, &finding->before);
    neighbour_pack(out, &finding->after);
    buffer_add_sized(out, finding->message);
    buffer_add_sized(out, finding->input);
    buffer_add_sized(out, finding->bytes);
    if (finding->bytes.size)
        buffer_add_varint(out, finding->bytes_offset);
}

void finding_pack(struct buffer *out, const struct finding *finding) {
    size_t start = out->size;
    finding_pack_v1(out, finding);
    buffer_add_varint(out, (finding->has_time ? CONCERNS_TIME : 0U) |
                               (finding->has_thread ? CONCERNS_THREAD : 0U));
    buffer_add_varint(out, finding->period_ns);
    if (finding->has_thread) {
        buffer_add_varint(out, finding->pid + 1);
        buffer_add_varint(out, finding->tid + 1);
    }
    buffer_insert_size(out, start);
}

struct finding finding_unpack_v1(struct cursor *cursor) {
    struct finding finding = {0};
    uint64_t kind = cursor_varint(cursor);
    finding.kind = kind < FINDING_KINDS ? (enum finding_kind)kind : FINDING_OTHER;
    finding.unit = (enum place_unit)cursor_bounded(cursor, PLACE_NONE);
    finding.links_only = cursor_bounded(cursor, 1);
    finding.place = cursor_varint(cursor);
    finding.missing = cursor_varint(cursor);
    finding.time_ns = cursor_varint(cursor);
    finding.duration_ns = cursor_varint(cursor);
    finding.has_time = finding.duration_ns;
    finding.before = neighbour_unpack(cursor);
    finding.after = neighbour_unpack(cursor);
    finding.message = cursor_sized(cursor);
    finding.input = cursor_sized(cursor);
    finding.bytes = cursor_sized(cursor);
    if (finding.bytes.size)
        finding.bytes_offset = cursor_varint(cursor);
    return finding;
}

/* A later release may add to the end of a row. */
struct finding finding_unpack(struct cursor *cursor) {
    struct cursor row = cursor_over(cursor_sized(cursor));
    struct finding finding = finding_unpack_v1(&row);
    uint64_t concerns = cursor_varint(&row);
    finding.has_time = concerns & CONCERNS_TIME;
    finding.has_thread = concerns & CONCERNS_THREAD;
    finding.period_ns = cursor_varint(&row);
    if (finding.has_thread) {
        finding.pid = cursor_varint(&row) - 1;
        finding.tid = cursor_varint(&row) - 1;
    }
    cursor->failed |= row.failed;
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
    buffer_add_varint(out, range->earliest + 1);
    buffer_add_varint(out, range->latest);
    buffer_add_varint(out, range->only_timed_samples);
    buffer_add_varint(out, range->input);
}

struct segment_range segment_range_unpack(struct cursor *cursor, unsigned version) {
    struct segment_range range;
    range.offset = cursor_varint(cursor);
    range.earliest = cursor_varint(cursor) - (version > 1);
    range.latest = cursor_varint(cursor);
    range.only_timed_samples = cursor_bounded(cursor, 1);
    range.input = version > 1 ? cursor_varint(cursor) : 0;
    return range;
}
