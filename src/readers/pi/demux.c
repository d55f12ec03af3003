#include "readers/pi/demux.h"

#include <stdio.h>

#include "base/cursor.h"

enum { PIECE_BYTES = 64 * KIB, HEADER_BYTES_TO_RECOGNISE = 8 };

static const char *const stream_names[STREAM_IDS] = {
    [1] = "gpp0",       [21] = "gpp1",
    [41] = "gpp2",      [61] = "gpp3",
    [2] = "gfc",        [3] = "itt",
    [4] = "memory",     [5] = "priorities",
    [6] = "interrupts", [7] = "keys",
    [10] = "counters",  [11] = "power",
    [12] = "ipc",       [14] = "graphics-memory",
};

/* An ITT stream gathers as samples, and moves to the other slot if its header says so. */
static const uint8_t slot_ids[SLOTS] = {1, 21, 41, 61, 2, 3, 3};

struct chunk_header chunk_header_parse(const char *bytes) {
    uint32_t word = load_le32(bytes);
    return (struct chunk_header){word & 0xffffff, (uint8_t)(word >> 24)};
}

static bool stream_id_is_known(uint8_t id) {
    return stream_names[id];
}

const char *stream_id_name(uint8_t id, char name[32]) {
    snprintf(name, 32, "stream-%d", id);
    return stream_names[id] ? stream_names[id] : name;
}

uint8_t stream_id_of_slot(enum stream_slot slot) {
    return slot_ids[slot];
}

static struct stream *decoded_stream(struct demux *demux, uint8_t id) {
    const uint8_t *slot = memchr(slot_ids, id, sizeof slot_ids);
    return slot ? &demux->streams[slot - slot_ids] : NULL;
}

static struct stream *counter_stream(struct demux *demux, uint8_t id) {
    enum counter_kind kind = counter_kind_of_attachment(span_of(stream_names[id]));
    return kind < COUNTER_KINDS ? &demux->counters.streams[kind] : NULL;
}

void demux_deliver(struct demux *demux, uint8_t id, struct span bytes, uint64_t place) {
    struct stream *stream = decoded_stream(demux, id);
    if (!bytes.size)
        return;
    if (stream && !demux->broken[id]) {
        stream_gather(stream, bytes, place);
        return;
    }
    if (!demux->broken[id] && (stream = counter_stream(demux, id))) {
        stream->unit = demux->framing.unit;
        stream_gather(stream, bytes, place);
    }
    char name[48];
    snprintf(name, sizeof name, "%.31s%s", stream_id_name(id, (char[32]){0}),
             demux->broken[id] ? "-after-loss" : "");
    batch_attach(demux->reader->batch, span_of(name), bytes);
}

void demux_break(struct demux *demux, uint8_t id) {
    struct stream *stream = decoded_stream(demux, id);
    demux->broken[id] = true;
    if (stream || (stream = counter_stream(demux, id)))
        stream->cut = true;
}

void demux_break_all(struct demux *demux) {
    for (size_t id = 0; id < STREAM_IDS; id++)
        demux_break(demux, (uint8_t)id);
}

static void report(struct demux *demux, enum finding_kind kind, uint64_t offset,
                   const char *message) {
    struct finding finding = at_offset(kind, offset);
    finding.bytes = input_surroundings(demux->reader->input, INPUT_HISTORY, &finding.bytes_offset);
    stream_report(&demux->framing, finding, "%s", message);
    demux_break_all(demux);
}

/* A header is bad if it is, or if the length before it was; then that chunk took foreign bytes. */
static void report_bad_header(struct demux *demux, uint8_t previous_id) {
    struct stream *previous = decoded_stream(demux, previous_id);
    if (previous)
        previous->doubtful_from = previous->last_piece;
    report(demux, FINDING_CORRUPT, demux->chunk_offset,
           "expected a chunk header; the rest is kept undecoded, as the attachment "
           "stream-0-after-loss");
    demux->id = 0;
    demux->left = UNKNOWN;
}

/* Any id may be a sampler's, but an unknown one must lead on to the end or a known chunk. */
static bool is_plausible(struct input *input, struct chunk_header header) {
    if (stream_id_is_known(header.id) || !header.id)
        return header.id || !header.size; /* zeros are padding */
    size_t end = CHUNK_HEADER_BYTES + header.size;
    struct span ahead = input_peek(input, end + CHUNK_HEADER_BYTES);
    return ahead.size >= end && (header.size < PIECE_BYTES || ahead.size == end ||
                                 ahead.size < end + CHUNK_HEADER_BYTES ||
                                 stream_id_is_known(chunk_header_parse(ahead.data + end).id));
}

/* False at the end of the file. */
static bool start_chunk(struct demux *demux) {
    struct input *input = demux->reader->input;
    struct span bytes = input_peek(input, CHUNK_HEADER_BYTES);
    demux->chunk_offset = input_offset(input);
    if (bytes.size < CHUNK_HEADER_BYTES) {
        if (bytes.size)
            report(demux, FINDING_TRUNCATED, demux->chunk_offset,
                   "the capture ends inside a chunk header");
        return false;
    }
    struct chunk_header header = chunk_header_parse(bytes.data);
    bool resumes_after_padding = !demux->id && demux->chunk_offset && header.id;
    if (resumes_after_padding || !is_plausible(input, header)) {
        report_bad_header(demux, demux->id);
        return true;
    }
    input_consume(input, CHUNK_HEADER_BYTES);
    demux->id = header.id;
    demux->left = header.size;
    struct stream *stream = decoded_stream(demux, header.id);
    if (stream)
        stream->last_piece = spool_size(&stream->bytes);
    return true;
}

void demux_read_container(struct demux *demux, bool *ended) {
    struct input *input = demux->reader->input;
    for (size_t step = 0; step < BATCH_ITEMS && !batch_is_full(demux->reader->batch); step++) {
        if (!demux->left && !start_chunk(demux)) {
            *ended = true;
            return;
        }
        struct span piece = input_peek(input, (size_t)MIN(demux->left, PIECE_BYTES));
        if (demux->left && !piece.size) {
            if (demux->id)
                report(demux, FINDING_TRUNCATED, demux->chunk_offset,
                       "the capture ends inside a chunk; what there is of it is read");
            *ended = true;
            return;
        }
        demux_deliver(demux, demux->id, piece, input_offset(input));
        input_consume(input, piece.size);
        demux->left -= piece.size;
    }
}

bool container_recognise(struct span head) {
    char starts[STREAM_IDS][HEADER_BYTES_TO_RECOGNISE];
    size_t sizes[STREAM_IDS] = {0};
    while (head.size > CHUNK_HEADER_BYTES) {
        struct chunk_header header = chunk_header_parse(head.data);
        if (!header.id)
            return false;
        head = span_after(head, CHUNK_HEADER_BYTES);
        size_t *size = &sizes[header.id];
        struct span part = span_first(head, MIN(header.size, HEADER_BYTES_TO_RECOGNISE - *size));
        memcpy(starts[header.id] + *size, part.data, part.size);
        *size += part.size;
        struct span start = {starts[header.id], *size};
        if (stream_id_is_known(header.id) &&
            (span_is(span_after(start, 1), "Bappea_") || span_is(start, "\7profile")))
            return true;
        head = span_after(head, header.size);
    }
    return false;
}
