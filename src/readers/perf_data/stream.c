#include "readers/perf_data/stream.h"

#include <inttypes.h>

enum { RECORDS_TO_TRUST = 4 };

static struct finding finding_at(const struct record_stream *stream, enum finding_kind kind,
                                 uint64_t offset) {
    struct finding finding = at_offset(kind, offset);
    finding.input = span_of(stream->file);
    return finding;
}

static struct span peek(struct record_stream *stream, size_t wanted) {
    uint64_t offset = input_offset(stream->input);
    return input_peek(stream->input, (size_t)MIN(wanted, stream->end - MIN(stream->end, offset)));
}

static bool is_plausible(const struct perf_record *record, size_t size) {
    return size >= RECORD_HEADER_BYTES && record->type && record->type < RECORD_TYPES;
}

/* Whether several records follow each other from here, or lead exactly to the end. */
static bool starts_records(struct record_stream *stream) {
    size_t at = 0;
    for (size_t count = 0; count < RECORDS_TO_TRUST; count++) {
        struct span bytes = peek(stream, at + RECORD_HEADER_BYTES);
        struct perf_record record;
        if (count && bytes.size == at)
            break;
        size_t size = record_read_header(&record, span_after(bytes, at), stream->is_big_endian);
        if (!is_plausible(&record, size) || size % sizeof(uint64_t))
            return false;
        at += size;
    }
    return true;
}

static void skip_damage(struct record_stream *stream, struct reader *reader,
                        const struct perf_record *record, size_t size) {
    do
        input_consume(stream->input, 1);
    while (peek(stream, 1).size && !starts_records(stream));
    reader_report(reader, finding_at(stream, FINDING_CORRUPT, record->offset),
                  "no record has the type %" PRIu32 " and the size %zu; %s skipped", record->type,
                  size, say_count(input_offset(stream->input) - record->offset, "byte").text);
}

static void end_stream(struct record_stream *stream, struct reader *reader, bool is_in_record) {
    uint64_t offset = input_offset(stream->input);
    is_in_record |= stream->unpacked_at < stream->unpacked.size;
    stream->has_ended = true;
    stream->is_cut = is_in_record || (stream->end != UNKNOWN && offset < stream->end);
    if (stream->is_cut)
        reader_report(reader, finding_at(stream, FINDING_TRUNCATED, offset),
                      is_in_record ? "the data ends inside this record; all before it are read"
                                   : "the file ends before its data does; all before this is read");
}

/* Such a record is followed by as many bytes as it says. */
static uint64_t bytes_after(const struct perf_record *record) {
    struct fields body = record->body;
    return record->type == RECORD_HARDWARE_TRACE ? fields_u64(&body) & INT64_MAX
           : record->type == RECORD_TRACING_DATA ? (fields_u32(&body) + UINT64_C(7)) / 8 * 8
                                                 : 0;
}

static bool next_in_file(struct record_stream *stream, struct reader *reader,
                         struct perf_record *record) {
    uint64_t expected = input_offset(stream->input) + stream->trailing_bytes;
    if (stream->trailing_bytes)
        input_skip(stream->input, stream->trailing_bytes);
    stream->trailing_bytes = 0;
    record->offset = input_offset(stream->input);
    struct span bytes = peek(stream, RECORD_HEADER_BYTES);
    size_t size = record_read_header(record, bytes, stream->is_big_endian);
    if (bytes.size == RECORD_HEADER_BYTES && !is_plausible(record, size)) {
        skip_damage(stream, reader, record, size);
        return false;
    }
    if (bytes.size < RECORD_HEADER_BYTES || (bytes = peek(stream, size)).size < size) {
        end_stream(stream, reader, bytes.size || record->offset < expected);
        return false;
    }
    record_read_header(record, bytes, stream->is_big_endian);
    input_consume(stream->input, size);
    stream->trailing_bytes = bytes_after(record);
    return true;
}

static void give_up_unpacking(struct record_stream *stream, struct reader *reader,
                              const char *why) {
    reader_report(reader, finding_at(stream, FINDING_CORRUPT, stream->packed_offset),
                  "the compressed records from here on cannot be read: %s", why);
    stream->has_lost_step = true;
    stream->may_unpack_more = false;
    stream->unpacked.size = stream->unpacked_at = 0;
}

static void unpack_more(struct record_stream *stream, struct reader *reader) {
    struct buffer *unpacked = &stream->unpacked;
    struct span rest = span_after(buffer_span(unpacked), stream->unpacked_at);
    if (stream->unpacked_at)
        memmove(unpacked->data, rest.data, rest.size);
    unpacked->size = rest.size;
    stream->unpacked_at = 0;
    stream->may_unpack_more = buffer_reserve(unpacked, ZSTD_BLOCKSIZE_MAX);
    if (!stream->may_unpack_more)
        return;
    ZSTD_inBuffer in = {stream->packed.data, stream->packed.size, stream->packed_at};
    ZSTD_outBuffer out = {unpacked->data, rest.size + ZSTD_BLOCKSIZE_MAX, rest.size};
    size_t result = ZSTD_decompressStream(stream->unpacker, &out, &in);
    stream->packed_at = in.pos;
    unpacked->size = out.pos;
    stream->may_unpack_more = in.pos < in.size || out.pos == out.size;
    if (ZSTD_isError(result))
        give_up_unpacking(stream, reader, ZSTD_getErrorName(result));
}

static bool next_unpacked(struct record_stream *stream, struct reader *reader,
                          struct perf_record *record) {
    for (;; unpack_more(stream, reader)) {
        struct span rest = span_after(buffer_span(&stream->unpacked), stream->unpacked_at);
        size_t size = record_read_header(record, rest, stream->is_big_endian);
        if (rest.size >= RECORD_HEADER_BYTES && !is_plausible(record, size)) {
            give_up_unpacking(stream, reader, "they hold something that is no record");
        } else if (rest.size >= RECORD_HEADER_BYTES && rest.size >= size) {
            record->offset = stream->packed_offset;
            stream->unpacked_at += size;
            return true;
        }
        if (!stream->may_unpack_more)
            return false;
    }
}

static void take_packed(struct record_stream *stream, struct perf_record *record) {
    struct fields *body = &record->body;
    uint64_t size = record->type == RECORD_COMPRESSED ? fields_left(body) : fields_u64(body);
    if (!stream->unpacker && !(stream->unpacker = ZSTD_createDStream()))
        memory_note_failure();
    buffer_set(&stream->packed, cursor_bytes(&body->cursor, size));
    stream->packed_at = 0;
    stream->packed_offset = record->offset;
    stream->may_unpack_more = stream->unpacker && !stream->has_lost_step;
}

bool record_stream_next(struct record_stream *stream, struct reader *reader,
                        struct perf_record *record) {
    record->file = stream->file;
    if (stream->unpacker && next_unpacked(stream, reader, record))
        return true;
    if (!next_in_file(stream, reader, record))
        return false;
    if (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED_ALIGNED)
        return true;
    take_packed(stream, record);
    return false;
}

void record_stream_free(struct record_stream *stream) {
    ZSTD_freeDStream(stream->unpacker);
    buffer_free(&stream->packed);
    buffer_free(&stream->unpacked);
}
