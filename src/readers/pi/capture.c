/* Takes a capture through its phases: gather the streams, decode them, then hand on the rest. */
#include "readers/pi/capture.h"

#include <stdio.h>

#include "readers/pi/debug_log.h"
#include "readers/pi/finding_merge.h"
#include "readers/pi/fit.h"
#include "readers/pi/itt_segments.h"
#include "readers/pi/join.h"

enum { ATTACH_BYTES = 64 * KIB };

struct capture {
    struct demux demux;
    struct debug_log log;
    struct join join;
    size_t phase;
    size_t attaching; /* counts through the slots, then the inputs */
    uint64_t attached;
    enum counter_kind attached_kind;
    bool is_of_counters; /* the inputs are files, and some are such streams */
    struct finding_merge findings;
};

static struct input *input_at(const struct reader *reader, size_t index) {
    return index ? reader->companions[index - 1] : reader->input;
}

static void prepare(struct reader *reader, bool several_streams) {
    struct capture *capture = reader->state;
    capture->demux.reader = reader;
    for (size_t i = 0; i <= SLOTS; i++) {
        *demux_stream_at(&capture->demux, i) =
            (struct stream){.reader = reader,
                            .name = i < SLOT_GFC    ? "GPP"
                                    : i == SLOT_GFC ? "GFC"
                                                    : "ITT",
                            .doubtful_from = UNKNOWN,
                            .finding_spool = several_streams ? &capture->findings.spool : NULL};
    }
}

static bool open_join(struct reader *reader) {
    struct capture *capture = reader->state;
    struct stream *streams = capture->demux.streams;
    if (!join_open(&capture->join, reader, streams))
        return false;
    struct buffer versions = {0};
    for (size_t slot = 0; slot < SLOTS; slot++) {
        const struct stream *stream = &streams[slot];
        if (stream->input && !stream->finding_spool)
            buffer_add_text(&versions, stream->version);
        else if (stream->input && !span_contains(buffer_span(&versions), stream->name))
            buffer_printf(&versions, "%s%s %s", versions.size ? ", " : "", stream->name,
                          stream->version);
    }
    snprintf(reader->version, sizeof reader->version, "%s", buffer_text(&versions));
    buffer_free(&versions);
    return true;
}

/* Checks that a gathered stream starts as its id promises. */
static bool open_gathered(struct capture *capture, size_t slot) {
    struct stream *stream = &capture->demux.streams[slot];
    struct input *input = spool_input(&stream->bytes, stream->reader->input->name);
    if (!input)
        return fail_memory(stream->reader->error);
    enum stream_slot found = stream_slot_of(input_peek(input, STREAM_HEAD_BYTES));
    if (!input_check(input, stream->reader->error)) {
        input_close(input);
        return false;
    }
    if (slot == SLOT_ITT_SAMPLES && found == SLOT_ITT_SEGMENTS) {
        input_close(input);
        struct stream unused = capture->demux.streams[found];
        capture->demux.streams[found] = *stream;
        *stream = unused;
        return true;
    }
    stream->input = input;
    if (found == slot || (found < SLOT_GFC && slot < SLOT_GFC))
        return true;
    if (!stream->cut)
        stream_end_corrupt(stream, "expected a Bappea_ header");
    stream->damaged = true;
    stream->input = NULL;
    input_close(input);
    return true;
}

static bool gather(struct reader *reader, bool *ended) {
    struct capture *capture = reader->state;
    if (capture->demux.framing.unit == PLACE_OFFSET)
        demux_read_container(&capture->demux, ended);
    else if (!debug_log_read(&capture->log, &capture->demux, ended))
        return false;
    for (size_t slot = 0; *ended && slot < SLOTS; slot++)
        if (capture->demux.streams[slot].gathered && !open_gathered(capture, slot))
            return false;
    return !*ended || open_join(reader);
}

/* Loads come first, whatever their place in the file: a sample's module depends on all of them. */
static bool read_segments(struct reader *reader, bool *ended) {
    struct capture *capture = reader->state;
    struct stream *stream = &capture->demux.streams[SLOT_ITT_SEGMENTS];
    for (size_t step = 0; step < BATCH_ITEMS && !stream->ended; step++)
        if (!itt_segments_next(stream, &capture->join.loads))
            return false;
    *ended = stream->ended;
    return true;
}

static bool read_samples(struct reader *reader, bool *ended) {
    return join_read(&((struct capture *)reader->state)->join, ended);
}

/* False once the stream has been attached, or if it need not be. */
static bool attach_damaged_stream(struct reader *reader, size_t slot) {
    struct capture *capture = reader->state;
    struct stream *stream = &capture->demux.streams[slot];
    char piece[ATTACH_BYTES];
    size_t size =
        stream->damaged ? spool_read(&stream->bytes, capture->attached, piece, sizeof piece) : 0;
    const char *name = stream_id_name(stream_id_of_slot((enum stream_slot)slot), (char[32]){0});
    if (size)
        batch_attach(reader->batch, span_of(name), (struct span){piece, size});
    capture->attached = size ? capture->attached + size : 0;
    return size;
}

static bool attach_other_input(struct reader *reader, struct input *input) {
    struct capture *capture = reader->state;
    for (size_t slot = 0; slot < SLOTS; slot++)
        if (capture->demux.streams[slot].input == input)
            return false;
    struct span piece =
        input_peek(input, reader->companion_count || capture->is_of_counters ? ATTACH_BYTES : 0);
    if (!piece.size)
        return false;
    if (!input_offset(input))
        capture->attached_kind = counter_kind_of_head(piece);
    if (capture->attached_kind < COUNTER_KINDS)
        stream_gather(&capture->demux.counters.streams[capture->attached_kind], piece,
                      input_offset(input));
    batch_attach(reader->batch, span_base_name(span_of(input->name)), piece);
    input_consume(input, piece.size);
    return true;
}

static bool attach_undecoded(struct reader *reader, bool *ended) {
    struct capture *capture = reader->state;
    size_t index = capture->attaching;
    if (index < SLOTS ? !attach_damaged_stream(reader, index)
                      : !attach_other_input(reader, input_at(reader, index - SLOTS)))
        *ended = ++capture->attaching > SLOTS + reader->companion_count;
    return true;
}

static bool read_counters(struct reader *reader, bool *ended) {
    return counters_read(&((struct capture *)reader->state)->demux.counters, reader, ended);
}

static bool merge_findings(struct reader *reader, bool *ended) {
    struct capture *capture = reader->state;
    *ended = finding_merge_read(&capture->findings, &capture->demux);
    return true;
}

static bool (*const phases[])(struct reader *, bool *) = {
    gather, read_segments, read_samples, attach_undecoded, merge_findings, read_counters};

static bool read_batch(struct reader *reader) {
    struct capture *capture = reader->state;
    bool ended = false;
    if (!phases[capture->phase](reader, &ended))
        return false;
    capture->phase += ended;
    reader->done = capture->phase == COUNT_OF(phases);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        const struct stream *stream = &capture->demux.streams[slot];
        if (!spool_check(&stream->bytes, reader->error) ||
            !spool_check(&stream->places, reader->error) ||
            !input_check(stream->input, reader->error))
            return false;
    }
    return spool_check(&capture->findings.spool, reader->error);
}

static bool open_container(struct reader *reader) {
    prepare(reader, true);
    return true;
}

static bool open_log(struct reader *reader) {
    struct capture *capture = reader->state;
    prepare(reader, true);
    for (size_t i = 0; i <= SLOTS; i++)
        demux_stream_at(&capture->demux, i)->unit = PLACE_LINE;
    return true;
}

/* `assumed` is the slot of a first input that has no header, or SLOT_NONE if it needs one. */
static bool open_streams_assuming(struct reader *reader, enum stream_slot assumed) {
    struct capture *capture = reader->state;
    prepare(reader, reader->companion_count);
    bool decodable = false;
    for (size_t i = 0; i <= reader->companion_count; i++) {
        struct input *input = input_at(reader, i);
        enum stream_slot slot = stream_slot_of(input_peek(input, STREAM_HEAD_BYTES));
        if (slot == SLOT_NONE && (slot = assumed) == SLOT_NONE)
            return fail(reader->error, TRACEMILL_FOREIGN, "%s: offset 0: expected a Bappea_ header",
                        input->name);
        if (slot < SLOTS)
            capture->demux.streams[slot].input = input;
        decodable |= slot < SLOTS;
        capture->is_of_counters |=
            counter_kind_of_head(input_peek(input, STREAM_HEAD_BYTES)) < COUNTER_KINDS;
    }
    if (!decodable && !capture->is_of_counters)
        return fail(reader->error, TRACEMILL_UNSUPPORTED,
                    "%s: a PI Profiler stream that tracemill does not decode; give it together "
                    "with its capture's GPP stream to keep it as an attachment",
                    reader->input->name);
    capture->phase = 1;
    return open_join(reader);
}

static bool open_streams(struct reader *reader) {
    return open_streams_assuming(reader, SLOT_NONE);
}

static bool open_itt(struct reader *reader) {
    return open_streams_assuming(reader, SLOT_ITT_SAMPLES);
}

static void release(void *state) {
    struct capture *capture = state;
    for (size_t i = 0; i <= SLOTS; i++)
        stream_free(demux_stream_at(&capture->demux, i));
    counters_free(&capture->demux.counters);
    debug_log_free(&capture->log);
    join_free(&capture->join);
    finding_merge_free(&capture->findings);
}

static bool recognise_itt(struct span head) {
    enum stream_slot slot = stream_slot_of(head);
    return slot == SLOT_ITT_SAMPLES || slot == SLOT_ITT_SEGMENTS;
}

static bool recognise_gpp(struct span head) {
    return stream_slot_of(head) < SLOT_GFC;
}

static bool recognise_gfc(struct span head) {
    return stream_slot_of(head) == SLOT_GFC;
}

static bool recognise_other(struct span head) {
    return stream_slot_of(head) == SLOT_OTHER;
}

#define CAPTURE_FORMAT(...)                                                                        \
    {                                                                                              \
        .state_size = sizeof(struct capture), .read = read_batch, .release = release,              \
        .has_rom = true, __VA_ARGS__                                                               \
    }

const struct reader_format pi_container_reader =
    CAPTURE_FORMAT(.name = "pi", .description = "PI Profiler capture",
                   .recognise = container_recognise, .open = open_container);

const struct reader_format pi_log_reader =
    CAPTURE_FORMAT(.name = "pi-log", .description = "debug log with <PIPROF> lines",
                   .score = debug_log_score, .marks = (const char *const[]){"<PIPROF>", NULL},
                   .open = open_log);

const struct reader_format itt_reader =
    CAPTURE_FORMAT(.name = "itt", .description = "Symbian ITT stream", .recognise = recognise_itt,
                   .streams = &pi_stream_rules, .open = open_itt);

const struct reader_format gpp_reader =
    CAPTURE_FORMAT(.name = "gpp", .description = "Symbian GPP stream", .recognise = recognise_gpp,
                   .streams = &pi_stream_rules, .open = open_streams);

const struct reader_format gfc_reader =
    CAPTURE_FORMAT(.name = "gfc", .description = "Symbian GFC stream", .recognise = recognise_gfc,
                   .streams = &pi_stream_rules, .open = open_streams);

const struct reader_format pi_stream_reader =
    CAPTURE_FORMAT(.name = "pi-stream", .description = "other PI Profiler stream, such as power",
                   .recognise = recognise_other, .streams = &pi_stream_rules, .open = open_streams);
