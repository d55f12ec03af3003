#include "readers/pi/itt_segments.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/text.h"

enum { LONGEST_RECORD = 256 };

bool itt_open(struct stream *stream) {
    static const char *const versions[] = {"1.10", "1.22", "2.00", "2.01", NULL};
    struct span header;
    if (!stream_string(input_peek(stream->input, LONGEST_RECORD), &header) ||
        !span_starts(header, "Bappea_ITT_V")) {
        strcpy(stream->version, "pre-1.0");
        return true;
    }
    input_consume(stream->input, 1 + header.size);
    span_take(&header, "Bappea_ITT_V");
    return stream_accept_version(stream, header, versions);
}

static void report_overlap(struct stream *stream, const struct segment *segment,
                           const struct segment *other) {
    stream_report(stream, stream_fault(stream, FINDING_OVERLAP, INPUT_HISTORY),
                  "%s at 0x%" PRIx64 " shares addresses with %s at 0x%" PRIx64,
                  segment_name(segment), segment->from, segment_name(other), other->from);
}

/* The kernel writes one for each process that maps a segment or unmaps it, and they look alike. */
struct records {
    uint64_t count, last_ns; /* since the segment came to its addresses */
};

static void add_event(struct reader *reader, uint16_t type, const struct segment *segment,
                      uint64_t time_ns) {
    struct detail detail = {.type = type,
                            .mapping = tables_import_mapping(reader->tables, segment->mapping)};
    batch_add(reader->batch, &detail, time_ns);
}

/* Only when another segment comes does it show that the last record of one was its end. */
static void make_room(struct stream *stream, struct itt_loads *loads, const struct segment *segment,
                      uint64_t time_ns) {
    for (struct segment *other; (other = address_space_overlap(&loads->space, segment));) {
        const struct records *records = MEMO(&loads->records, struct records, other);
        if (records && records->count > 1 && time_ns != UNKNOWN)
            add_event(stream->reader, TRACEMILL_UNLOAD, other, records->last_ns);
        else
            report_overlap(stream, segment, other);
        if (time_ns == UNKNOWN)
            return;
        address_space_unload(&loads->space, other, time_ns);
    }
}

static bool add_record(struct stream *stream, struct itt_loads *loads, struct span path,
                       struct cursor fields) {
    struct reader *reader = stream->reader;
    struct buffer text = {0};
    text_add_latin1(&text, path);
    struct mapping mapping = {.flags = MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE};
    mapping.module = tables_module(&loads->mappings, buffer_span(&text), span_of(""));
    buffer_free(&text);
    mapping.address = cursor_little_endian(&fields, 4);
    mapping.size = cursor_little_endian(&fields, 4);
    uint64_t time_ns = fields.rest.size ? cursor_little_endian(&fields, 4) * NS_PER_MS : UNKNOWN;
    struct segment *segment =
        address_space_segment(&loads->space, tables_mapping(&loads->mappings, mapping));
    if (!segment || pool_count(&loads->space.segments) > MAX_SEGMENTS)
        return reader_refuse(reader, "code segments", MAX_SEGMENTS);
    struct records *records = MEMO(&loads->records, struct records, segment);
    if (records && segment_is_loaded(segment)) {
        *records = (struct records){records->count + 1, time_ns};
    } else if (records) {
        *records = (struct records){1, time_ns};
        make_room(stream, loads, segment, time_ns);
        address_space_load(&loads->space, segment, time_ns);
    }
    records = MEMO(&loads->records, struct records, segment);
    if (records && (records->count == 1 || time_ns == UNKNOWN))
        add_event(reader, TRACEMILL_LOAD, segment, time_ns);
    return true;
}

bool itt_segments_next(struct stream *stream, struct itt_loads *loads) {
    size_t field_bytes = strcmp(stream->version, "1.22") ? 12 : 8;
    struct span bytes = input_peek(stream->input, LONGEST_RECORD);
    struct span record;
    if (!bytes.size) {
        stream->ended = true;
    } else if (!stream_string(bytes, &record)) {
        stream_end_truncated(stream);
    } else {
        if (record.size < field_bytes)
            stream_report(stream, stream_fault(stream, FINDING_CORRUPT, INPUT_HISTORY),
                          "a segment record has %zu bytes, and needs at least %zu; it is skipped",
                          record.size, field_bytes);
        else if (!add_record(stream, loads, span_first(record, record.size - field_bytes),
                             cursor_over(span_after(record, record.size - field_bytes))))
            return false;
        input_consume(stream->input, 1 + record.size);
    }
    return true;
}

void itt_loads_free(struct itt_loads *loads) {
    address_space_free(&loads->space);
    memo_free(&loads->records);
    tables_free(&loads->mappings);
}
