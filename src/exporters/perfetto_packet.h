/* The packets that a Perfetto trace is made of. The field numbers are of perfetto_trace.proto. */
#pragma once

#include "exporters/protobuf.h"

enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT,
    PACKET_INTERNED,
    PACKET_FLAGS,
    PACKET_TRACK = 60,
    PACKET_SYMBOLS,
    PACKET_SAMPLE = 66
};
enum { FLAG_STATE_CLEARED = 1, FLAG_NEEDS_STATE };

static inline size_t begin_packet(struct buffer *out, unsigned flags) {
    size_t packet = protobuf_begin(out, TRACE_PACKET);
    protobuf_number(out, PACKET_SEQUENCE, 1);
    if (flags)
        protobuf_number(out, PACKET_FLAGS, flags);
    return packet;
}
