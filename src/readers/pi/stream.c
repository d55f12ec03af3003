#include "readers/pi/stream.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "readers/pi/itt_samples.h"
#include "tmill/records.h"

struct piece {
    uint64_t offset, place;
};

bool stream_string(struct span bytes, struct span *string) {
    struct cursor cursor = cursor_over(bytes);
    *string = cursor_bytes(&cursor, cursor_byte(&cursor));
    return !cursor.failed;
}

static enum stream_slot gpp_slot(struct span header) {
    uint64_t cpu = 0;
    if (span_split(header, "#CPU#", NULL, &header))
        span_take_decimal(&header, &cpu);
    return cpu < MAX_CPUS ? (enum stream_slot)(SLOT_GPP + cpu) : SLOT_OTHER;
}

enum stream_slot stream_slot_of(struct span head) {
    struct span header;
    if (span_starts(head, "\7profile\x81"))
        return SLOT_GPP;
    if (!stream_string(head, &header) || !span_take(&header, "Bappea_"))
        return itt_looks_headerless(head) ? SLOT_ITT_SAMPLES : SLOT_NONE;
    if (span_starts(header, "GPP_V"))
        return gpp_slot(header);
    if (span_take(&header, "ITT_V"))
        return span_is(header, "1.10") ? SLOT_ITT_SAMPLES : SLOT_ITT_SEGMENTS;
    return span_starts(header, "V") && span_ends(header, "_GFC") ? SLOT_GFC : SLOT_OTHER;
}

void stream_gather(struct stream *stream, struct span bytes, uint64_t place) {
    struct piece piece = {spool_size(&stream->bytes), place};
    stream->gathered = true;
    spool_add(&stream->places, &piece, sizeof piece);
    spool_add(&stream->bytes, bytes.data, bytes.size);
}

static uint64_t place_in_file(struct stream *stream, uint64_t offset) {
    struct piece found = {0};
    uint64_t low = 0;
    for (uint64_t high = spool_size(&stream->places) / sizeof found; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        struct piece piece = {0};
        spool_read(&stream->places, middle * sizeof piece, &piece, sizeof piece);
        if (piece.offset <= offset) {
            found = piece;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found.place + (stream->unit == PLACE_OFFSET ? offset - found.offset : 0);
}

void stream_move_to_file(struct stream *stream, struct finding *finding) {
    finding->unit = stream->unit;
    finding->place = place_in_file(stream, finding->place);
    if (!finding->bytes.size)
        return;
    uint64_t last = place_in_file(stream, finding->bytes_offset + finding->bytes.size - 1);
    finding->bytes_offset = place_in_file(stream, finding->bytes_offset);
    if (last - finding->bytes_offset != finding->bytes.size - 1)
        finding->bytes.size = 0; /* they do not stand together in the file */
}

void stream_report(struct stream *stream, struct finding finding, const char *format, ...) {
    char message[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!stream->finding_spool) {
        reader_report(stream->reader, finding, "%s", message);
        return;
    }
    if (stream->gathered)
        stream_move_to_file(stream, &finding);
    else if (stream->input)
        finding.input = span_of(stream->input->name);
    finding.message = span_of(message);
    finding_pack(&stream->findings.tail, &finding);
    strand_settle(&stream->findings, stream->finding_spool);
}

struct finding stream_fault(struct stream *stream, enum finding_kind kind, size_t size) {
    struct finding finding = at_offset(kind, input_offset(stream->input));
    finding.bytes = input_surroundings(stream->input, size, &finding.bytes_offset);
    return finding;
}

/* It concerns all the time from that record on. */
static struct finding early_end(struct stream *stream, enum finding_kind kind) {
    bool has_time = stream->next_tick && stream->next_tick <= MAX_TICK;
    return finding_during(stream_fault(stream, kind, INPUT_HISTORY),
                          has_time ? stream->next_tick * NS_PER_MS : UNKNOWN,
                          has_time ? UNKNOWN : 0);
}

void stream_end_truncated(struct stream *stream) {
    if (!stream->cut)
        stream_report(stream, early_end(stream, FINDING_TRUNCATED),
                      "the %s stream ends inside a record, which is dropped", stream->name);
    stream->ended = stream->cut = true;
}

void stream_end_corrupt(struct stream *stream, const char *cause) {
    stream_report(stream, early_end(stream, FINDING_CORRUPT),
                  "%s; the rest of the %s stream cannot be decoded", cause, stream->name);
    stream->ended = stream->damaged = true;
}

void stream_report_step(struct stream *stream, struct finding finding, uint64_t missing,
                        uint64_t period) {
    uint64_t before = finding.before.tick;
    uint64_t after = finding.after.tick;
    if (after <= before) {
        finding.kind = FINDING_BACKWARDS;
        finding = finding_during(finding, after * NS_PER_MS, (before - after + 1) * NS_PER_MS);
        stream_report(stream, finding, "%s tick %" PRIu64 " follows tick %" PRIu64, stream->name,
                      after, before);
    } else if (missing) {
        finding.kind = FINDING_GAP;
        finding.missing = missing;
        finding.period_ns = period * NS_PER_MS;
        finding =
            finding_during(finding, (before + 1) * NS_PER_MS, (after - before - 1) * NS_PER_MS);
        stream_report(stream, finding, "%s missing",
                      say_count(missing, finding.links_only ? "link register" : "sample").text);
    }
}

bool stream_accept_version(struct stream *stream, struct span text, const char *const *known) {
    if (span_is_any(text, known)) {
        snprintf(stream->version, sizeof stream->version, "%.*s", SPAN_FORMAT(text));
        return true;
    }
    struct buffer message = {0};
    text_add_printable(&message, span_first(text, 32));
    buffer_add_text(&message, " is not supported; tracemill reads");
    for (size_t i = 0; known[i]; i++)
        buffer_printf(&message, "%s %s", i ? "," : "", known[i]);
    error_set(stream->reader->error, TRACEMILL_UNSUPPORTED, "%s: %s version %s",
              stream->input->name, stream->name, buffer_text(&message));
    buffer_free(&message);
    return false;
}

void stream_free(struct stream *stream) {
    if (stream->gathered)
        input_close(stream->input);
    spool_free(&stream->bytes);
    spool_free(&stream->places);
    strand_free(&stream->findings);
}
