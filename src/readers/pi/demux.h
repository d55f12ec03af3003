/* Sorts the chunks of a container into its streams, which lag behind one another at will. */
#pragma once

#include "readers/pi/counters.h"

enum { CHUNK_HEADER_BYTES = 4, STREAM_IDS = 256 };

struct demux {
    struct reader *reader;
    struct stream streams[SLOTS];
    struct counter_streams counters;
    struct stream framing; /* takes the findings of the container itself */
    bool broken[STREAM_IDS];
    uint8_t id;    /* of the latest chunk */
    uint64_t left; /* of its payload */
    uint64_t chunk_offset;
};

/* A slot's stream, or at SLOTS the framing. */
static inline struct stream *demux_stream_at(struct demux *demux, size_t index) {
    return index < SLOTS ? &demux->streams[index] : &demux->framing;
}

struct chunk_header {
    uint32_t size;
    uint8_t id;
};

struct chunk_header chunk_header_parse(const char *bytes);

/* What an attachment of this stream is called. */
const char *stream_id_name(uint8_t id, char name[32]);
uint8_t stream_id_of_slot(enum stream_slot slot);

/* Adds payload that was at `place` in the file. */
void demux_deliver(struct demux *demux, uint8_t id, struct span bytes, uint64_t place);

/* Ends a stream at a loss. Its later bytes cannot be decoded, and become an attachment. */
void demux_break(struct demux *demux, uint8_t id);
void demux_break_all(struct demux *demux);

/* Fills the batch from a container file. Sets `ended` at its end. */
void demux_read_container(struct demux *demux, bool *ended);

bool container_recognise(struct span head);
