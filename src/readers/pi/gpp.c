#include "readers/pi/gpp.h"

#include "base/cursor.h"
#include "base/text.h"

enum { LONGEST_STRING = 256 };
enum { LONGEST_RECORD = 3 * LONGEST_VARINT + 2 * LONGEST_STRING };

struct record {
    struct cursor cursor;
    bool overlong;
};

/* Unlike LEB128, the top bit marks the last byte. */
static uint64_t take_varint(struct record *record, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(&record->cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (is_signed && (byte & 0xc0) == 0xc0 && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        if (byte & 0x80 || record->cursor.failed)
            return value;
    }
    record->overlong = true;
    return 0;
}

static void read_period(struct gpp *gpp) {
    struct span bytes = input_peek(gpp->stream->input, 4);
    /* A first pc such as 0x8000 also starts with two zeros, but makes no plausible period. */
    uint32_t word = bytes.size == 4 ? load_be32(bytes.data) : 0;
    bool unannounced = !strcmp(gpp->stream->version, "2.00") && word > 1 && word <= INT16_MAX;
    if (strcmp(gpp->stream->version, "2.01") != 0 && !unannounced)
        return;
    if (bytes.size < 4) {
        stream_end_truncated(gpp->stream);
    } else if (!word) {
        stream_end_corrupt(gpp->stream, "the sampling period is 0");
    } else {
        gpp->period = word;
        input_consume(gpp->stream->input, 4);
    }
}

bool gpp_open(struct gpp *gpp, struct stream *stream) {
    static const char *const versions[] = {"1.10", "1.64", "2.00", "2.01", NULL};
    *gpp = (struct gpp){.stream = stream, .period = 1};
    struct span header;
    stream_string(input_peek(stream->input, LONGEST_STRING), &header);
    input_consume(stream->input, 1 + header.size);
    if (!span_take(&header, "Bappea_GPP_V")) { /* "profile", and the varint 1 */
        input_consume(stream->input, 1);
        strcpy(stream->version, "1");
        return true;
    }
    gpp->names_cpu = span_contains(header, "#CPU#");
    span_split(header, "#", &header, NULL);
    if (!stream_accept_version(stream, header, versions))
        return false;
    read_period(gpp);
    return true;
}

static const char *take_name(struct gpp *gpp, struct record *record) {
    struct span name = cursor_bytes(&record->cursor, cursor_byte(&record->cursor));
    struct span before;
    struct span id;
    uint64_t unused = 0;
    if (span_split_last(name, "[", &before, &id) && span_take_suffix(&id, "]") &&
        span_to_hex(id, &unused))
        name = before;
    struct buffer text = {0};
    text_add_latin1(&text, name);
    const char *copy = arena_copy(&gpp->names, buffer_span(&text));
    buffer_free(&text);
    return copy;
}

static const struct gpp_thread *take_thread(struct gpp *gpp, struct record *record) {
    uint64_t tid = take_varint(record, false);
    struct gpp_thread *thread = POOL_ENTRY(&gpp->threads, struct gpp_thread, tid);
    if (!thread || thread->process)
        return thread;
    uint64_t pid = take_varint(record, false);
    struct gpp_process *process = POOL_ENTRY(&gpp->processes, struct gpp_process, pid);
    if (!process)
        return NULL;
    if (!process->name)
        process->name = take_name(gpp, record);
    thread->process = process;
    thread->name = take_name(gpp, record);
    return thread;
}

void gpp_next(struct gpp *gpp, struct run *run) {
    struct stream *stream = gpp->stream;
    struct span bytes = input_peek(stream->input, LONGEST_RECORD);
    *run = (struct run){.offset = input_offset(stream->input)};
    stream->next_tick = (gpp->samples + 1) * gpp->period;
    if (!bytes.size) {
        stream->ended = true;
        return;
    }
    struct record record = {cursor_over(bytes), false};
    uint64_t difference = take_varint(&record, true);
    uint64_t count = difference ? 1 : take_varint(&record, false);
    if (difference & 1)
        gpp->thread = take_thread(gpp, &record);

    if (record.overlong) {
        stream_end_corrupt(stream, "a number never ends");
    } else if (record.cursor.failed) {
        stream_end_truncated(stream);
    } else if (count > MAX_TICK / gpp->period - gpp->samples) {
        stream_end_corrupt(stream, "a repeat runs past any possible time");
    } else if (!difference && !gpp->samples) {
        stream_report(stream, stream_fault(stream, FINDING_ORPHAN_REPEAT, INPUT_HISTORY),
                      "no sample comes before this GPP repeat; it claims %s",
                      say_count(count, "repeat").text);
    } else {
        gpp->pc += (uint32_t)difference & ~1U;
        run->tick = (gpp->samples + 1) * gpp->period;
        run->count = count;
        run->pc = gpp->pc;
        run->thread = gpp->thread;
        gpp->samples += count;
    }
    input_consume(stream->input, bytes.size - record.cursor.rest.size);
}

void gpp_free(struct gpp *gpp) {
    pool_free(&gpp->threads);
    pool_free(&gpp->processes);
    arena_free(&gpp->names);
}
