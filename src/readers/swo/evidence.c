#include "readers/swo/evidence.h"

#include "base/memory.h"

enum { FAULT_COST = 4, VECTOR_TABLE_BYTES = 64, REGION_SHIFT = 24, MANY_SAMPLES = 16 };

static bool are_near(struct packet sample, struct packet other) {
    return sample.value >> REGION_SHIFT == other.value >> REGION_SHIFT;
}

/* A table of equal 32-bit words that reads as samples has their header as each top byte too. */
static bool is_likely_code(struct packet sample) {
    enum { HEADER_AS_REGION = 0x17 };
    return sample.value >= VECTOR_TABLE_BYTES && sample.value >> REGION_SHIFT != HEADER_AS_REGION;
}

static bool is_telling(struct packet packet) {
    return packet.kind == PACKET_SAMPLE || packet.kind == PACKET_SLEEP ||
           packet.kind == PACKET_EXCEPTION || packet.kind == PACKET_SYNC ||
           (packet_is_text(packet) && !packet.port);
}

static void count_console(struct evidence *evidence, struct packet packet) {
    for (unsigned i = 0; i + 1 < packet.size; i++) {
        uint8_t byte = (uint8_t)(packet.value >> 8 * i);
        evidence->console_bytes += is_letter((char)byte);
        evidence->console_lines += byte == '\n';
    }
}

/* Of bytes that start with a packet. */
static struct evidence count_packets(struct span bytes) {
    struct evidence evidence = {0};
    struct packet latest[PACKET_KINDS] = {{0}};
    for (struct packet packet; (packet = packet_at(bytes)).size;
         bytes = span_after(bytes, packet.size)) {
        struct packet before = latest[packet.kind];
        latest[packet.kind] = packet;
        evidence.packets[packet.kind]++;
        evidence.telling_packets += is_telling(packet);
        evidence.source_packets +=
            is_telling(packet) || packet.kind == PACKET_OUTPUT || packet.kind == PACKET_OTHER;
        if (packet.kind == PACKET_SAMPLE && before.size && is_likely_code(packet))
            evidence.near_samples += are_near(packet, before);
        else if (packet.kind == PACKET_EXCEPTION && before.size)
            evidence.exception_changes += exception_action(packet) != exception_action(before);
        else if (packet.kind == PACKET_OUTPUT && is_telling(packet))
            count_console(&evidence, packet);
    }
    evidence.faults = evidence.packets[PACKET_MALFORMED];
    return evidence;
}

int64_t evidence_score(const struct evidence *evidence) {
    return (int64_t)(evidence->telling_packets + evidence->near_samples) -
           FAULT_COST * (int64_t)evidence->faults;
}

/* Whether the first packet is a sample far from all of many others, as one made of scraps is. */
static bool starts_with_stray_sample(struct span bytes) {
    struct packet first = packet_at(bytes);
    size_t others = 0;
    for (struct packet packet = first; first.kind == PACKET_SAMPLE && packet.size;) {
        bytes = span_after(bytes, packet.size);
        packet = packet_at(bytes);
        if (packet.kind == PACKET_SAMPLE && are_near(first, packet))
            return false;
        others += packet.kind == PACKET_SAMPLE;
    }
    return others >= MANY_SAMPLES;
}

static int64_t score_as_start(struct span bytes, size_t skipped) {
    bytes = span_after(bytes, skipped);
    struct packet first = packet_at(bytes);
    struct evidence evidence = count_packets(span_first(bytes, ALIGNMENT_BYTES - skipped));
    if (starts_with_stray_sample(bytes))
        return 2 * (evidence_score(&evidence) - 1) - 1; /* below what it would be without it */
    return 2 * evidence_score(&evidence) + (is_telling(first) || first.kind == PACKET_OVERFLOW);
}

/*
 * The end of an address may well read as a packet or two. So where nothing else decides, reading
 * starts at a packet that is rare by chance. An overflow counts as one.
 */
size_t partial_packet_size(struct span bytes) {
    enum { MOST_PAYLOAD = 4 };
    size_t best = 0;
    int64_t best_score = INT64_MIN;
    if (bytes.size > MOST_PAYLOAD && !memcmp(bytes.data, "\0\0\0\0\x80", MOST_PAYLOAD + 1))
        return MOST_PAYLOAD + 1; /* a synchronisation, less its first zero */
    for (size_t skipped = 0; skipped <= MOST_PAYLOAD && skipped < bytes.size; skipped++) {
        int64_t score = score_as_start(bytes, skipped);
        if (score > best_score) {
            best = skipped;
            best_score = score;
        }
    }
    return best;
}

bool starts_with_sound_packets(struct span bytes) {
    struct packet first = packet_at(bytes);
    if (!is_telling(first) && first.kind != PACKET_OUTPUT && first.kind != PACKET_OVERFLOW)
        return false;
    struct evidence evidence = count_packets(span_first(bytes, ALIGNMENT_BYTES));
    return !evidence.faults && (is_telling(first) || !evidence.telling_packets);
}

struct evidence evidence_gather(struct span bytes) {
    bytes = span_after(bytes, partial_packet_size(bytes));
    struct evidence start = count_packets(span_first(bytes, ALIGNMENT_BYTES));
    struct evidence evidence = count_packets(bytes);
    evidence.starts_well = start.telling_packets && !start.faults;
    return evidence;
}

/* A table of small numbers can pass for any one packet over and over, but not for these. */
static bool shows_a_program(const struct evidence *evidence) {
    const size_t *packets = evidence->packets;
    bool has_more_than_sleep = packets[PACKET_SYNC] || packets[PACKET_SAMPLE] ||
                               2 * packets[PACKET_LOCAL_STAMP] >= packets[PACKET_SLEEP];
    return evidence->near_samples >= 2 || evidence->exception_changes >= 4 ||
           (evidence->console_bytes >= 4 && evidence->console_lines) ||
           (packets[PACKET_SLEEP] >= 4 && has_more_than_sleep);
}

bool evidence_is_enough(const struct evidence *evidence) {
    enum { PACKETS_FOR_A_FAULT = 16, MOST_NOISE_AT_START = 8 };
    size_t allowed = evidence->telling_packets / PACKETS_FOR_A_FAULT;
    if (!evidence->starts_well) /* as with the header of another format */
        allowed = MIN(allowed, MOST_NOISE_AT_START);
    return evidence->faults <= allowed && shows_a_program(evidence) &&
           (2 * evidence->telling_packets >= evidence->source_packets ||
            evidence->near_samples >= MANY_SAMPLES);
}
