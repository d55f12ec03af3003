/* The ITM's bytes out of a capture, bare or framed, each with its offset in the file. */
#pragma once

#include "io/input.h"
#include "readers/swo/layout.h"
#include "readers/swo/tpiu.h"

enum { STREAM_BYTES = 4096 };

/* Why no more bytes follow those that are at hand. */
enum stream_stop { STOP_NONE, STOP_END, STOP_CUT_FRAME, STOP_BROKEN_FRAME };

struct swo_stream {
    struct input *input;
    struct swo_layout layout;
    enum stream_stop stop; /* after a broken frame, clear it to read on */
    uint64_t stop_offset;

    uint8_t source; /* that the next frame starts with */
    bool is_known_source[TPIU_SOURCES];
    uint64_t next_check; /* the offset before which frames are not doubted again */

    size_t start, end;
    char bytes[STREAM_BYTES];
    uint64_t offsets[STREAM_BYTES];
};

void stream_open(struct swo_stream *stream, struct input *input, struct swo_layout layout);
void stream_fill(struct swo_stream *stream);

/* At least ALIGNMENT_BYTES, unless the stream stops before that. */
static inline struct span stream_peek(struct swo_stream *stream) {
    if (stream->end - stream->start < ALIGNMENT_BYTES && !stream->stop)
        stream_fill(stream);
    return (struct span){stream->bytes + stream->start, stream->end - stream->start};
}

static inline void stream_consume(struct swo_stream *stream, size_t size) {
    stream->start += size;
}

/* Of the next byte that was peeked, or of the stop. */
static inline uint64_t stream_offset(const struct swo_stream *stream) {
    return stream->start < stream->end ? stream->offsets[stream->start] : stream->stop_offset;
}
