/* SWO: what the ITM and the DWT of a Cortex-M send. formats/swo.md has the rules. */
#include <inttypes.h>
#include <stdio.h>

#include "model/cache.h"
#include "readers/formats.h"
#include "readers/swo/ports.h"
#include "readers/swo/stream.h"

enum { MOST_UNSTAMPED = 256, PACKETS_IN_A_BATCH = 64 * KIB, FIRST_IRQ = 16 };

struct placed_packet {
    struct packet packet;
    uint64_t offset;
};

struct swo {
    struct swo_stream stream;
    struct ports ports;
    struct cache details; /* by a packet's kind and value */
    bool has_local_stamps, has_global_stamps;
    uint64_t ticks;

    /* A time stamp follows the packets that it is for. */
    struct placed_packet unstamped[MOST_UNSTAMPED];
    size_t unstamped_count;
};

static bool has_rate(const struct reader *reader) {
    return reader->settings.clock_hz > 0;
}

/* That of the latest time stamp. */
static uint64_t time_now(const struct reader *reader) {
    const struct swo *swo = reader->state;
    if (!swo->has_local_stamps || !has_rate(reader))
        return UNKNOWN;
    long double ns = (long double)swo->ticks * NS_PER_SECOND / reader->settings.clock_hz + 0.5L;
    return ns < (long double)INT64_MAX ? (uint64_t)ns : UNKNOWN;
}

/* "enter SysTick", "exit IRQ 28", "return to Thread mode" */
static struct phrase say_exception(struct packet packet) {
    static const char *const actions[] = {[EXCEPTION_ENTERED] = "enter",
                                          [EXCEPTION_LEFT] = "exit",
                                          [EXCEPTION_RETURNED_TO] = "return to"};
    static const char *const names[FIRST_IRQ] = {
        "Thread mode", "Reset",       "NMI",           "HardFault",    "MemManage",     "BusFault",
        "UsageFault",  "SecureFault", [11] = "SVCall", "DebugMonitor", [14] = "PendSV", "SysTick"};
    const char *action = actions[exception_action(packet)];
    unsigned number = exception_number(packet);
    struct phrase phrase;
    if (number >= FIRST_IRQ)
        snprintf(phrase.text, sizeof phrase.text, "%s IRQ %u", action, number - FIRST_IRQ);
    else if (names[number])
        snprintf(phrase.text, sizeof phrase.text, "%s %s", action, names[number]);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s exception %u", action, number);
    return phrase;
}

/* An exception is a mark and not a call, so that a report stays one of samples. */
static const struct detail *make_detail(struct tables *tables, struct packet packet) {
    struct frame frame = {0};
    if (packet.kind == PACKET_SAMPLE)
        frame = (struct frame){.address = packet.value, .flags = FRAME_HAS_ADDRESS};
    else if (packet.kind == PACKET_SLEEP)
        frame.function = tables_string(tables, span_of("[sleep]"));
    else
        frame.function = tables_string(tables, span_of(say_exception(packet).text));
    struct detail detail = {.type =
                                packet.kind == PACKET_EXCEPTION ? TRACEMILL_MARK : TRACEMILL_SAMPLE,
                            .stack = tables_push(tables, &frame, NULL)};
    return tables_detail(tables, &detail);
}

static void add_event(struct reader *reader, struct packet packet, uint64_t time_ns) {
    struct swo *swo = reader->state;
    uint64_t key = (uint64_t)packet.kind << 32 | packet.value;
    struct known_detail {
        uint64_t key;
        const struct detail *detail;
    } *known = POOL_ENTRY(cache_pool(&swo->details, reader->tables), struct known_detail, key);
    if (known && !known->detail)
        known->detail = make_detail(reader->tables, packet);
    batch_add_event(reader->batch, known ? known->detail : NULL, time_ns, 1);
}

static void add_packet(struct reader *reader, struct placed_packet placed, uint64_t time_ns) {
    struct ports *ports = &((struct swo *)reader->state)->ports;
    switch (placed.packet.kind) {
    case PACKET_SAMPLE:
    case PACKET_SLEEP:
        ports_count_sample(ports, reader->batch);
        add_event(reader, placed.packet, time_ns);
        break;
    case PACKET_EXCEPTION:
        add_event(reader, placed.packet, time_ns);
        break;
    case PACKET_OUTPUT:
        ports_take_output(ports, reader->batch, placed.packet, time_ns);
        break;
    case PACKET_OVERFLOW:
        reader_report(reader, finding_during(at_offset(FINDING_GAP, placed.offset), time_ns, 0),
                      "an overflow: the device dropped packets, and does not say how many");
        break;
    case PACKET_PORT_PAGE:
    case PACKET_SYNC: /* its value is 0, and it resets the page */
        ports->page = placed.packet.value;
        break;
    default:
        break;
    }
}

static void add_unstamped(struct reader *reader) {
    struct swo *swo = reader->state;
    uint64_t time_ns = time_now(reader);
    for (size_t i = 0; i < swo->unstamped_count; i++)
        add_packet(reader, swo->unstamped[i], time_ns);
    swo->unstamped_count = 0;
}

static void take_packet(struct reader *reader, struct packet packet) {
    struct swo *swo = reader->state;
    swo->has_global_stamps |= packet.kind == PACKET_GLOBAL_STAMP;
    if (packet.kind == PACKET_LOCAL_STAMP) {
        swo->has_local_stamps = true;
        swo->ticks = saturating_add(swo->ticks, packet.value);
    } else if (packet.kind != PACKET_PADDING) {
        swo->unstamped[swo->unstamped_count++] =
            (struct placed_packet){packet, stream_offset(&swo->stream)};
    }
    if (packet.kind == PACKET_LOCAL_STAMP || swo->unstamped_count == MOST_UNSTAMPED ||
        !has_rate(reader))
        add_unstamped(reader);
    stream_consume(&swo->stream, packet.size);
}

/* Adds all that came before a fault, and gives the finding to follow it. */
static struct finding fault_at(struct reader *reader, enum finding_kind kind, uint64_t offset) {
    add_unstamped(reader);
    ports_end_lines(&((struct swo *)reader->state)->ports, reader->batch);
    return finding_during(at_offset(kind, offset), time_now(reader), 0);
}

static void skip_damage(struct reader *reader) {
    struct swo_stream *stream = &((struct swo *)reader->state)->stream;
    struct finding finding = fault_at(reader, FINDING_CORRUPT, stream_offset(stream));
    struct span bytes = stream_peek(stream);
    uint8_t header = (uint8_t)bytes.data[0];
    uint64_t skipped = 0;
    do {
        stream_consume(stream, 1);
        skipped++;
        bytes = stream_peek(stream);
    } while (bytes.size && !starts_with_sound_packets(bytes));
    reader_report(reader, finding,
                  "no valid packet starts with this 0x%02x; %s skipped, and the packets just "
                  "before may be wrong",
                  header, say_count(skipped, "byte").text);
}

static void skip_partial_packet(struct swo_stream *stream) {
    stream_consume(stream, partial_packet_size(stream_peek(stream)));
}

static void remark_on_times(struct reader *reader) {
    const struct swo *swo = reader->state;
    if (swo->has_local_stamps && !has_rate(reader))
        reader_remark(reader, "clock",
                      "the time stamps count ticks of a clock whose rate is not stated; for times, "
                      "give it, as in --clock 72MHz");
    else if (!swo->has_local_stamps && has_rate(reader))
        reader_remark(reader, "clock",
                      "the capture has %s, so --clock gives no times; set TSENA in the device's "
                      "ITM_TCR for local ones",
                      swo->has_global_stamps ? "only global time stamps" : "no time stamps");
}

/* `rest` is what the stream has before its stop: nothing, or the start of a packet. */
static void take_stop(struct reader *reader, struct span rest) {
    struct swo *swo = reader->state;
    struct swo_stream *stream = &swo->stream;
    if (stream->stop == STOP_BROKEN_FRAME) {
        reader_report(reader, fault_at(reader, FINDING_CORRUPT, stream->stop_offset),
                      "a frame here lacks bytes; its packets are lost, and those just before may "
                      "be wrong");
        stream_consume(stream, rest.size);
        stream->stop = STOP_NONE;
        skip_partial_packet(stream);
        return;
    }
    struct finding cut = fault_at(reader, FINDING_TRUNCATED, stream_offset(stream));
    if (stream->stop == STOP_CUT_FRAME || rest.size)
        reader_report(reader, cut, "the capture ends inside a %s; all before it is read",
                      stream->stop == STOP_CUT_FRAME ? "frame" : "packet");
    remark_on_times(reader);
    reader->done = true;
}

/* A finding with no time is shown after its batch's events, so it must end the batch. */
static bool batch_is_due(struct reader *reader) {
    return reader->done || reader_pause(reader) ||
           (reader->batch->findings.count && !has_rate(reader));
}

static bool read_packets(struct reader *reader) {
    struct swo *swo = reader->state;
    for (size_t i = 0; i < PACKETS_IN_A_BATCH && !batch_is_due(reader); i++) {
        struct span bytes = stream_peek(&swo->stream);
        struct packet packet = packet_at(bytes);
        if (packet.kind == PACKET_INCOMPLETE)
            take_stop(reader, bytes);
        else if (packet.kind == PACKET_MALFORMED)
            skip_damage(reader);
        else
            take_packet(reader, packet);
    }
    ports_attach(&swo->ports, reader->batch);
    return true;
}

static bool open_capture(struct reader *reader) {
    struct swo_stream *stream = &((struct swo *)reader->state)->stream;
    struct swo_layout layout = layout_find(input_peek(reader->input, LAYOUT_BYTES));
    if (layout.is_framed)
        snprintf(reader->version, sizeof reader->version, "TPIU source %u", layout.source);
    stream_open(stream, reader->input, layout);
    size_t partial = partial_packet_size(stream_peek(stream));
    stream_consume(stream, partial);
    if (partial || layout.first_frame)
        reader_remark(reader, "start",
                      "the capture seems to start inside a %s, and is read from offset %" PRIu64,
                      layout.first_frame ? "frame" : "packet", stream_offset(stream));
    return true;
}

static void release(void *state) {
    struct swo *swo = state;
    ports_free(&swo->ports);
    cache_free(&swo->details);
}

const struct reader_format swo_reader = {
    .name = "swo",
    .description = "SWO from a Cortex-M, bare or in TPIU frames",
    .state_size = sizeof(struct swo),
    .recognise = layout_recognise,
    .open = open_capture,
    .read = read_packets,
    .release = release,
};
