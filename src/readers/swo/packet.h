/* The packets of the ITM and the DWT: appendix D4 of the ARMv7-M Architecture Reference Manual. */
#pragma once

#include "base/span.h"

enum packet_kind {
    PACKET_INCOMPLETE, /* the bytes end before it does */
    PACKET_MALFORMED,
    PACKET_PADDING,
    PACKET_SYNC,
    PACKET_OVERFLOW,
    PACKET_SAMPLE, /* the value is the program counter */
    PACKET_SLEEP,
    PACKET_EXCEPTION,
    PACKET_OUTPUT,      /* the value holds the bytes that the program wrote, the first one lowest */
    PACKET_LOCAL_STAMP, /* the value is the ticks since the one before */
    PACKET_GLOBAL_STAMP,
    PACKET_PORT_PAGE, /* the value says which 32 ports later output is on */
    PACKET_OTHER,     /* well formed, and of no use here */
    PACKET_KINDS,
};

enum { LONGEST_PACKET = 7, PORTS_IN_A_PAGE = 32, PORTS = 8 * PORTS_IN_A_PAGE };

enum exception_action { EXCEPTION_ENTERED = 1, EXCEPTION_LEFT, EXCEPTION_RETURNED_TO };

struct packet {
    uint32_t value;
    uint8_t kind;
    uint8_t size; /* with the header; 0 if it is incomplete, and 1 if it is malformed */
    uint8_t port; /* of output, within its page */
};

/* The packet that the bytes start with. */
struct packet packet_at(struct span bytes);

/* Whether it is output, and all of it is text. Only port 0, the console, may go beyond ASCII. */
bool packet_is_text(struct packet packet);

static inline unsigned exception_number(struct packet packet) {
    return packet.value & 0x1ff;
}

static inline enum exception_action exception_action(struct packet packet) {
    return packet.value >> 12 & 3;
}
