#include "readers/swo/stream.h"

enum { CHECKED_BYTES = 32 * TPIU_FRAME_BYTES };

void stream_open(struct swo_stream *stream, struct input *input, struct swo_layout layout) {
    stream->input = input;
    stream->layout = layout;
    stream->is_known_source[TPIU_NO_SOURCE] = stream->is_known_source[layout.source] = true;
    input_skip(input, layout.first_frame);
}

static void add_byte(struct swo_stream *stream, char byte, uint64_t offset) {
    stream->bytes[stream->end] = byte;
    stream->offsets[stream->end++] = offset;
}

static void stop(struct swo_stream *stream, enum stream_stop cause, size_t unread) {
    stream->stop = cause;
    stream->stop_offset = input_offset(stream->input);
    stream->source = TPIU_NO_SOURCE;
    input_consume(stream->input, unread);
}

static void take_bare(struct swo_stream *stream) {
    struct span bytes = input_peek(stream->input, STREAM_BYTES - stream->end);
    uint64_t offset = input_offset(stream->input);
    for (size_t i = 0; i < bytes.size; i++)
        add_byte(stream, bytes.data[i], offset + i);
    input_consume(stream->input, bytes.size);
    if (!bytes.size)
        stop(stream, STOP_END, 0);
}

/*
 * Where a serial line loses a byte, data reads as changes to sources that never spoke before.
 * Returns by how many bytes the frames have slipped, if they now read better from elsewhere.
 */
static size_t find_slip(struct swo_stream *stream, const struct tpiu_frame *frame) {
    bool has_new_source = frame->has_reserved_source;
    for (size_t i = 0; i < frame->count; i++)
        has_new_source |= !stream->is_known_source[frame->bytes[i].source];
    if (!has_new_source || input_offset(stream->input) < stream->next_check)
        return 0;
    struct swo_layout found =
        layout_find_frames(input_peek(stream->input, CHECKED_BYTES), stream->layout.source);
    bool is_sure = evidence_is_enough(&found.evidence);
    if (is_sure && found.first_frame)
        return found.first_frame;
    stream->next_check = input_offset(stream->input) + (is_sure ? 0 : CHECKED_BYTES);
    for (size_t i = 0; is_sure && i < frame->count; i++)
        stream->is_known_source[frame->bytes[i].source] = true;
    return 0;
}

static void take_frame(struct swo_stream *stream) {
    struct span bytes = input_peek(stream->input, TPIU_LOOK_AHEAD);
    struct tpiu_frame frame;
    tpiu_frame_at(bytes, stream->source, &frame);
    size_t broken_size = frame.kind == TPIU_BROKEN ? frame.size : find_slip(stream, &frame);
    if (frame.kind == TPIU_INCOMPLETE) {
        stop(stream, bytes.size ? STOP_CUT_FRAME : STOP_END, bytes.size);
    } else if (broken_size) {
        stop(stream, STOP_BROKEN_FRAME, broken_size);
    } else {
        uint64_t offset = input_offset(stream->input);
        for (size_t i = 0; i < frame.count; i++)
            if (frame.bytes[i].source == stream->layout.source)
                add_byte(stream, (char)frame.bytes[i].value, offset + frame.bytes[i].place);
        stream->source = frame.last_source;
        input_consume(stream->input, frame.size);
    }
}

void stream_fill(struct swo_stream *stream) {
    size_t kept = stream->end - stream->start;
    memmove(stream->bytes, stream->bytes + stream->start, kept);
    memmove(stream->offsets, stream->offsets + stream->start, kept * sizeof *stream->offsets);
    stream->start = 0;
    stream->end = kept;
    while (!stream->stop && stream->end + TPIU_FRAME_BYTES <= STREAM_BYTES)
        (stream->layout.is_framed ? take_frame : take_bare)(stream);
}
