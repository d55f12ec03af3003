/*
 * How much some bytes look like packets. Most bytes decode as a packet of some kind, so only those
 * that are rare by chance count. formats/swo.md has the rule.
 */
#pragma once

#include "readers/swo/packet.h"

/* What the functions that find a packet's start need to see. */
enum { ALIGNMENT_BYTES = 64 };

struct evidence {
    size_t packets[PACKET_KINDS];
    size_t near_samples;      /* in the same 16 MiB as the sample before */
    size_t exception_changes; /* with another action than the one before */
    size_t console_bytes, console_lines;
    size_t telling_packets; /* those that are rare by chance */
    size_t source_packets;  /* all that the program or the DWT sent */
    size_t faults;
    bool starts_well;
};

/* Of bytes that may start and end inside a packet. */
struct evidence evidence_gather(struct span bytes);

/* To compare two readings of the same bytes: the higher is the likelier. */
int64_t evidence_score(const struct evidence *evidence);

/* Whether it rules out that the bytes are anything else. */
bool evidence_is_enough(const struct evidence *evidence);

/* How many bytes at the start are the end of a packet that began before them. */
size_t partial_packet_size(struct span bytes);

/* Whether, after damage, it is safe to go on reading here. */
bool starts_with_sound_packets(struct span bytes);
