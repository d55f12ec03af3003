#include "readers/pi/counters.h"

#include <inttypes.h>

static const struct {
    const char *attachment, *name;
    const char *headers[3];
} kinds[COUNTER_KINDS] = {
    {"memory", "MEM", {"Bappea_V2.02_MEM", "Bappea_V2.03_MEM"}},
    {"priorities", "PRI", {"Bappea_V1.56_PRI"}},
    {"keys", "BUP", {"Bappea_BUP_V1.20"}},
    {"power", "PWR", {"Bappea_PWR_V1.57", "Bappea_PWR_V1.58"}},
};

enum { COUNTER_HEADER_BYTES = 17 };

enum counter_kind counter_kind_of_attachment(struct span name) {
    unsigned kind = 0;
    while (kind < COUNTER_KINDS && !span_is(name, kinds[kind].attachment))
        kind++;
    return kind;
}

enum counter_kind counter_kind_of_head(struct span head) {
    struct span header;
    unsigned kind = stream_string(head, &header) ? 0 : COUNTER_KINDS;
    while (kind < COUNTER_KINDS && !span_is_any(header, kinds[kind].headers))
        kind++;
    return kind;
}

void counters_gather_stored(struct counter_streams *counters, struct named_bytes piece) {
    unsigned kind = counter_kind_of_attachment(piece.name);
    kind = kind < COUNTER_KINDS ? kind : counter_kind_of_head(piece.bytes);
    for (unsigned i = 0; kind == COUNTER_KINDS && i < COUNTER_KINDS; i++)
        if (piece.name.size && span_equal(buffer_span(&counters->stored_names[i]), piece.name))
            kind = i;
    if (kind == COUNTER_KINDS)
        return;
    counters->is_stored = true;
    buffer_set(&counters->stored_names[kind], piece.name);
    stream_gather(&counters->streams[kind], piece.bytes, 0);
}

void counters_add(struct counter_streams *counters, struct stream *stream, struct detail counter,
                  const char *name, const char *unit, int64_t value) {
    struct reader *reader = stream->reader;
    const char *quantity[] = {tables_value(reader->tables, span_of(name)),
                              tables_value(reader->tables, span_of(unit))};
    counter.type = TRACEMILL_COUNTER;
    counter.quantities = quantity[0] && quantity[1]
                             ? tables_list(reader->tables, quantity, COUNT_OF(quantity))
                             : NULL;
    if (counter.quantities)
        batch_add_measured(reader->batch, tables_detail(reader->tables, &counter),
                           counters->tick * NS_PER_MS, 1, &value);
}

void counters_report(struct counter_streams *counters, struct stream *stream,
                     enum finding_kind kind, bool is_fatal, const char *cause) {
    bool is_news = is_fatal ? !(kind == FINDING_TRUNCATED && stream->cut) : !counters->has_reported;
    struct finding finding = stream_fault(stream, kind, INPUT_HISTORY);
    uint64_t offset = finding.place;
    counters->has_reported = true;
    stream->ended = is_fatal;
    if (counters->is_stored)
        finding = (struct finding){.kind = kind, .unit = PLACE_NONE, .inherited = true};
    else
        stream_move_to_file(stream, &finding);
    if (is_news)
        reader_report(stream->reader, finding,
                      "the %s stream, at its byte %" PRIu64 ": %s; %s, and no samples are lost",
                      kinds[counters->kind].name, offset, cause,
                      is_fatal ? "the rest is not decoded" : "later ones like it are not listed");
}

/* Version 1 of .tmill glued the streams of merged captures, so a header may come again. */
static bool take_header(struct counter_streams *counters, struct stream *stream) {
    struct span head = input_peek(stream->input, COUNTER_HEADER_BYTES);
    if (counter_kind_of_head(head) != counters->kind)
        return false;
    bool has_backlight = span_ends(head, "1.58");
    input_consume(stream->input, head.size);
    counters->tick = counters->mode = 0;
    pool_free(&counters->by_id);
    if (counters->kind >= COUNTERS_KEYS)
        counters_start_records(counters, stream, has_backlight);
    return true;
}

/* A version that has no published writer is only an attachment, and no fault. */
static bool open_stream(struct counter_streams *counters, struct stream *stream,
                        struct reader *reader) {
    stream->reader = reader;
    if (!(stream->input = spool_input(&stream->bytes, reader->input->name)))
        return fail_memory(reader->error);
    counters->has_reported = false;
    stream->ended = !take_header(counters, stream);
    return true;
}

bool counters_read(struct counter_streams *counters, struct reader *reader, bool *ended) {
    while (!(*ended = counters->kind == COUNTER_KINDS) && !batch_is_full(reader->batch)) {
        struct stream *stream = &counters->streams[counters->kind];
        if (stream->gathered && !stream->input && !open_stream(counters, stream, reader))
            return false;
        if (!stream->gathered || stream->ended || !input_peek(stream->input, 1).size)
            counters->kind++;
        else if (!take_header(counters, stream))
            (counters->kind < COUNTERS_KEYS ? counters_take_item : counters_take_record)(counters,
                                                                                         stream);
        if (pool_count(&counters->names) > MAX_THREADS)
            return reader_refuse(reader, "names of threads and chunks", MAX_THREADS);
        if (!input_check(stream->input, reader->error) ||
            !spool_check(&stream->places, reader->error))
            return false;
    }
    return true;
}

void counters_free(struct counter_streams *counters) {
    for (size_t kind = 0; kind < COUNTER_KINDS; kind++) {
        stream_free(&counters->streams[kind]);
        buffer_free(&counters->stored_names[kind]);
    }
    pool_free(&counters->names);
    pool_free(&counters->by_id);
}
