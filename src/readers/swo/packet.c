#include "readers/swo/packet.h"

#include "base/cursor.h"

enum {
    HEADER_SYNC_END = 0x80,
    HEADER_OVERFLOW = 0x70,
    HEADER_COUNTER_WRAP = 0x05,
    HEADER_EXCEPTION = 0x0e,
    HEADER_SLEEP = 0x15,
    HEADER_SAMPLE = 0x17,
    HEADER_GLOBAL_LOW = 0x94,
    HEADER_GLOBAL_HIGH = 0xb4,
};

enum { SIZE_BITS = 0x03, FROM_HARDWARE = 0x04, EXTENSION = 0x08, CONTINUES = 0x80 };
enum { SYNC_ZEROS = 5, FIRST_DATA_TRACE = 8, LAST_DATA_TRACE = 23, EXCEPTION_RESERVED = 0x8e00 };

static const struct packet incomplete = {.kind = PACKET_INCOMPLETE};
static const struct packet malformed = {.kind = PACKET_MALFORMED, .size = 1};

/* Zeros beyond those that a synchronisation needs are taken one by one. */
static struct packet zeros_at(struct span bytes) {
    size_t zeros = 0;
    while (zeros <= SYNC_ZEROS && zeros < bytes.size && !bytes.data[zeros])
        zeros++;
    if (zeros > SYNC_ZEROS)
        return (struct packet){.kind = PACKET_PADDING, .size = 1};
    if (zeros == bytes.size)
        return (struct packet){.kind = PACKET_PADDING, .size = (uint8_t)zeros};
    if (zeros < SYNC_ZEROS)
        return malformed;
    return (uint8_t)bytes.data[zeros] == HEADER_SYNC_END
               ? (struct packet){.kind = PACKET_SYNC, .size = SYNC_ZEROS + 1}
               : (struct packet){.kind = PACKET_PADDING, .size = SYNC_ZEROS};
}

static enum packet_kind hardware_kind(uint8_t header, struct packet packet) {
    switch (header) {
    case HEADER_SAMPLE: /* instructions are at even addresses */
        return packet.value & 1 ? PACKET_MALFORMED : PACKET_SAMPLE;
    case HEADER_SLEEP:
        return packet.value ? PACKET_MALFORMED : PACKET_SLEEP;
    case HEADER_EXCEPTION:
        return packet.value & EXCEPTION_RESERVED || !exception_action(packet) ? PACKET_MALFORMED
                                                                              : PACKET_EXCEPTION;
    case HEADER_COUNTER_WRAP:
        return PACKET_OTHER;
    default:
        return packet.port >= FIRST_DATA_TRACE && packet.port <= LAST_DATA_TRACE ? PACKET_OTHER
                                                                                 : PACKET_MALFORMED;
    }
}

static struct packet source_packet(uint8_t header, struct cursor *payload) {
    size_t width = (size_t)1 << ((header & SIZE_BITS) - 1);
    struct packet packet = {.value = (uint32_t)cursor_little_endian(payload, width),
                            .size = (uint8_t)(1 + width),
                            .port = header >> 3};
    packet.kind = (uint8_t)(header & FROM_HARDWARE ? hardware_kind(header, packet) : PACKET_OUTPUT);
    return packet;
}

/* Seven bits a byte, the lowest first, for as long as the top bit of the byte before is set. */
static struct packet continued_packet(enum packet_kind kind, uint8_t header, struct cursor *payload,
                                      size_t most_bytes) {
    uint64_t value = 0;
    size_t count = 0;
    uint8_t last = header;
    for (; last & CONTINUES && count < most_bytes; count++) {
        last = cursor_byte(payload);
        value |= (uint64_t)(last & ~CONTINUES) << 7 * count;
    }
    /* An extension's last byte has eight bits of data. */
    if (last & CONTINUES && !(header & EXTENSION))
        return malformed;
    return (struct packet){
        .value = (uint32_t)value, .kind = (uint8_t)kind, .size = (uint8_t)(1 + count)};
}

static struct packet protocol_packet(uint8_t header, struct cursor *payload) {
    enum { USUAL_BYTES = 4, LONG_STAMP = 0xc0 };
    if (header == HEADER_OVERFLOW)
        return (struct packet){.kind = PACKET_OVERFLOW, .size = 1};
    if ((header & 0x8f) == 0)
        return (struct packet){.value = header >> 4, .kind = PACKET_LOCAL_STAMP, .size = 1};
    if ((header & 0x8f) == EXTENSION)
        return (struct packet){.value = header >> 4, .kind = PACKET_PORT_PAGE, .size = 1};
    if ((header & 0xcf) == LONG_STAMP)
        return continued_packet(PACKET_LOCAL_STAMP, header, payload, USUAL_BYTES);
    if (header == HEADER_GLOBAL_LOW)
        return continued_packet(PACKET_GLOBAL_STAMP, header, payload, USUAL_BYTES);
    if (header == HEADER_GLOBAL_HIGH)
        return continued_packet(PACKET_GLOBAL_STAMP, header, payload, LONGEST_PACKET - 1);
    return header & EXTENSION ? continued_packet(PACKET_OTHER, header, payload, USUAL_BYTES)
                              : malformed;
}

struct packet packet_at(struct span bytes) {
    struct cursor cursor = cursor_over(bytes);
    uint8_t header = cursor_byte(&cursor);
    if (!header)
        return cursor.failed ? incomplete : zeros_at(bytes);
    struct packet packet =
        header & SIZE_BITS ? source_packet(header, &cursor) : protocol_packet(header, &cursor);
    return cursor.failed ? incomplete : packet.kind == PACKET_MALFORMED ? malformed : packet;
}

bool packet_is_text(struct packet packet) {
    const uint8_t escape = 0x1b;
    if (packet.kind != PACKET_OUTPUT)
        return false;
    for (unsigned i = 0; i + 1 < packet.size; i++) {
        uint8_t byte = (uint8_t)(packet.value >> 8 * i);
        bool is_ascii = (byte >= ' ' && byte <= '~') || byte == '\t' || byte == '\n' ||
                        byte == '\r' || byte == escape;
        if (!is_ascii && (byte < 0x80 || packet.port))
            return false;
    }
    return true;
}
