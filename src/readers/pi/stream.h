/* One stream of a PI Profiler capture, whether it came as a file or was cut out of a container. */
#pragma once

#include "io/spool.h"
#include "model/source.h"

/* Some 280 years: any later tick would overflow a time in nanoseconds. */
#define MAX_TICK (UINT64_C(1) << 43)

enum { MAX_CPUS = 4, STREAM_HEAD_BYTES = 8 * KIB };

enum stream_slot {
    SLOT_GPP, /* one for each CPU */
    SLOT_GFC = SLOT_GPP + MAX_CPUS,
    SLOT_ITT_SAMPLES,
    SLOT_ITT_SEGMENTS,
    SLOTS,
    SLOT_OTHER = SLOTS, /* a stream that is kept, not decoded */
    SLOT_NONE,
};

struct stream {
    struct reader *reader;
    struct input *input; /* NULL if the capture lacks this stream */
    const char *name;
    char version[8];
    uint64_t next_tick; /* at which the next record is due, or 0 if that is not known */
    bool ended;
    bool cut;     /* its end was lost, and that is reported already */
    bool damaged; /* it could not be decoded to its end */

    /* For a stream cut out of a container: its bytes, and where in the file each piece was. */
    struct spool bytes, places;
    bool gathered;
    enum place_unit unit;
    uint64_t last_piece; /* where the bytes of its latest chunk start */
    uint64_t doubtful_from;

    /* With several streams, findings wait here to be merged into input order. */
    struct spool *finding_spool;
    struct strand findings;
};

/* Samples at one address, a period apart. */
struct run {
    uint64_t tick, count;
    uint64_t offset; /* of its record, in the stream */
    uint32_t pc, link, checksum;
    uint8_t code[CODE_BYTES];
    const struct gpp_thread *thread;
};

/* Which stream a file that starts with these bytes is. */
enum stream_slot stream_slot_of(struct span head);

/* The string at the start of the bytes: a length byte and that many more. */
bool stream_string(struct span bytes, struct span *string);

/* Appends bytes that were at `place` in the file. */
void stream_gather(struct stream *stream, struct span bytes, uint64_t place);

/* Turns a finding's offset in a gathered stream into its place in the file. */
void stream_move_to_file(struct stream *stream, struct finding *finding);

/* Reports a finding whose place is an offset in the stream. */
void stream_report(struct stream *stream, struct finding finding, const char *format, ...)
    PRINTF_LIKE(3);

/* A finding at the next record, with the bytes around its first `size`. */
struct finding stream_fault(struct stream *stream, enum finding_kind kind, size_t size);

/* Ends the stream at a record that is cut short, or that cannot be decoded. */
void stream_end_truncated(struct stream *stream);
void stream_end_corrupt(struct stream *stream, const char *cause);

/* Reports a sample that does not follow the one before it. Those due between are `missing`. */
void stream_report_step(struct stream *stream, struct finding finding, uint64_t missing,
                        uint64_t period);

/* Takes the version that the text starts with, or refuses it by name. */
bool stream_accept_version(struct stream *stream, struct span text, const char *const *known);

void stream_free(struct stream *stream);
