#include "readers/pi/gfc.h"

#include "base/cursor.h"

enum { LONGEST_HEADER = 256, LONGEST_RECORD = 15, ESCAPE = 0xff, ADDS = 0x80, LENGTH_BITS = 0x0f };

bool gfc_open(struct gfc *gfc, struct stream *stream) {
    static const char *const versions[] = {"0.91", "1.00", "1.10", NULL};
    *gfc = (struct gfc){.stream = stream, .period = 1};
    struct span header;
    stream_string(input_peek(stream->input, LONGEST_HEADER), &header);
    input_consume(stream->input, 1 + header.size);
    span_take(&header, "Bappea_V");
    span_take_suffix(&header, "_GFC");
    return stream_accept_version(stream, header, versions);
}

static bool has_valid_length(uint8_t description) {
    return (description & LENGTH_BITS) >= 1 && (description & LENGTH_BITS) <= 4;
}

static uint32_t take_change(struct cursor *record, uint8_t description) {
    uint32_t magnitude = (uint32_t)cursor_little_endian(record, description & LENGTH_BITS);
    return description & ADDS ? magnitude : 0 - magnitude;
}

static void check_step(struct gfc *gfc, uint32_t pc, uint64_t tick) {
    if (!gfc->started || tick == gfc->tick + 1)
        return;
    struct finding finding = stream_fault(gfc->stream, FINDING_GAP, INPUT_HISTORY);
    finding.links_only = gfc->links_only;
    finding.before = (struct neighbour){.known = true, .address = gfc->pc, .tick = gfc->tick};
    finding.after = (struct neighbour){.known = true, .address = pc, .tick = tick};
    stream_report_step(gfc->stream, finding, (tick - 1) / gfc->period - gfc->tick / gfc->period,
                       gfc->period);
}

static uint64_t take_sample(struct gfc *gfc, struct cursor *record, const uint8_t head[3]) {
    uint32_t pc = gfc->pc + take_change(record, head[0]);
    uint32_t link = gfc->link + take_change(record, head[1]);
    uint64_t tick = head[2] == ESCAPE ? cursor_little_endian(record, 4) : gfc->tick + head[2];
    if (record->failed)
        return 0;
    check_step(gfc, pc, tick);
    gfc->started = true;
    gfc->pc = pc;
    gfc->link = link;
    gfc->tick = tick;
    return 1;
}

/* The device writes only the low 16 bits of a count. */
static uint64_t unwrapped(const struct gfc *gfc, uint64_t count) {
    enum { WRAP = 1 << 16 };
    uint64_t end = gfc->tick + count + 1;
    bool is_behind = (gfc->pc | 1) == (gfc->leading_pc | 1) && gfc->leading_end > end;
    return count + (is_behind ? (gfc->leading_end - end) / WRAP * WRAP : 0);
}

static uint64_t take_repeat(struct gfc *gfc, uint64_t count, struct span rest) {
    if (!gfc->started) {
        stream_report(gfc->stream, stream_fault(gfc->stream, FINDING_ORPHAN_REPEAT, INPUT_HISTORY),
                      "no sample comes before this GFC repeat; it claims %s",
                      say_count(count, "repeat").text);
        return 0;
    }
    if (rest.size && (uint8_t)rest.data[0] != ESCAPE) /* or else the count goes on there */
        count = unwrapped(gfc, count);
    gfc->tick += count;
    return count;
}

void gfc_next(struct gfc *gfc, struct run *run) {
    struct stream *stream = gfc->stream;
    struct span bytes = input_peek(stream->input, LONGEST_RECORD);
    struct cursor record = cursor_over(bytes);
    uint8_t head[3];
    for (size_t i = 0; i < sizeof head; i++)
        head[i] = cursor_byte(&record);
    *run = (struct run){.offset = input_offset(stream->input)};
    stream->next_tick = gfc->started ? gfc->tick + 1 : 0;
    if (record.failed)
        stream->ended = true;
    else if (gfc->tick > MAX_TICK)
        stream_end_corrupt(stream, "the ticks run past any possible time");
    else if (head[0] == ESCAPE)
        run->count = take_repeat(gfc, (uint64_t)head[1] << 8 | head[2], record.rest);
    else if (has_valid_length(head[0]) && has_valid_length(head[1]))
        run->count = take_sample(gfc, &record, head);
    else
        stream_end_corrupt(stream, "expected a difference of 1 to 4 bytes");
    if (record.failed && bytes.size)
        stream_end_truncated(stream);
    input_consume(stream->input, bytes.size - record.rest.size);
    run->tick = gfc->tick + 1 - run->count;
    run->pc = gfc->pc;
    run->link = gfc->link;
}
