/* One JSON object for each event, which is also what `dump --json` prints. */
#include "exporters/formats.h"
#include "exporters/rows.h"
#include "model/json.h"

static void add_head(struct buffer *out, const struct detail *detail, uint64_t time_ns) {
    buffer_add_text(out, "{\"type\":\"");
    buffer_add_text(out, event_type_name(detail->type));
    buffer_add_byte(out, '"');
    if (time_ns != UNKNOWN) {
        buffer_add_text(out, ",\"time_ns\":");
        buffer_add_decimal(out, time_ns);
    }
}

static void add_sample(struct buffer *out, const struct detail *sample) {
    json_add_stack(out, sample->stack);
    if (sample->flags & DETAIL_HAS_CODE) {
        buffer_add_text(out, ",\"code\":\"");
        text_add_hex(out, (struct span){(const char *)sample->code, CODE_BYTES});
        buffer_add_byte(out, '"');
        json_add_address(out, "checksum", sample->checksum);
    }
    if (sample->flags & DETAIL_HAS_ADDRESS)
        json_add_address(out, "link", sample->address);
    if (sample->flags & DETAIL_DOUBTFUL)
        buffer_add_text(out, ",\"doubtful\":true");
}

static void add_values(struct buffer *out, const struct detail *detail) {
    bool pairs = detail->type == TRACEMILL_STEP;
    size_t count = value_count(detail->values);
    buffer_add_text(out, pairs ? ",\"changed\":{" : ",\"args\":[");
    for (size_t i = 0; i < (pairs ? count & ~(size_t)1 : count); i++) {
        if (i)
            buffer_add_byte(out, pairs && i % 2 ? ':' : ',');
        text_add_json(out, pool_span(detail->values[i]));
    }
    buffer_add_byte(out, pairs ? '}' : ']');
}

static void add_other(struct buffer *out, const struct detail *detail) {
    static const char *const text_keys[EVENT_TYPES] = {
        [TRACEMILL_LOAD] = "path",   [TRACEMILL_UNLOAD] = "path", [TRACEMILL_ENTRY] = "retval",
        [TRACEMILL_EXIT] = "retval", [TRACEMILL_MARK] = "retval", [TRACEMILL_STEP] = "instruction",
        [TRACEMILL_SIGNAL] = "name"};
    if (detail->stack)
        json_add_frame(out, detail->stack->frame);
    text_add_json_member(out, text_keys[detail->type], detail->text);
    if (detail->flags & DETAIL_HAS_ADDRESS)
        json_add_address(out, "address", detail->address);
    if (detail->flags & DETAIL_HAS_SIZE)
        json_add_number(out, "size", detail->size);
    if (detail->flags & DETAIL_HAS_DEPTH)
        json_add_number(out, "depth", detail->depth);
    if (detail->values)
        add_values(out, detail);
}

static void add_rest(struct buffer *out, const struct detail *detail) {
    if (detail->flags & DETAIL_HAS_CPU)
        json_add_number(out, "cpu", detail->cpu);
    json_add_thread(out, detail->thread);
    if (detail->type == TRACEMILL_SAMPLE)
        add_sample(out, detail);
    else
        add_other(out, detail);
    buffer_add_text(out, "}\n");
}

static void add_finding(struct buffer *out, const struct finding *finding) {
    buffer_add_text(out, "{\"type\":\"finding\"");
    json_add_finding(out, finding);
    buffer_add_text(out, "}\n");
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    static const struct row_style style = {add_head, add_rest, add_finding};
    return rows_write(sink, batch, &style);
}

const struct sink_format jsonl_sink = {
    .name = "jsonl",
    .description = "a JSON object for each event",
    .extensions = {".jsonl"},
    .state_size = sizeof(struct rows),
    .write = write_batch,
    .release = rows_release,
};
