/* A row for each event, quoted as in RFC 4180. */
#include <inttypes.h>

#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/input_names.h"
#include "exporters/rows.h"
#include "model/label.h"

struct csv {
    struct rows rows;
    struct input_names inputs;
    struct buffer end;
};

static void add_text(struct buffer *out, struct span text) {
    buffer_add_byte(out, ',');
    text_add_csv(out, text);
}

static void add_number(struct buffer *out, bool known, uint64_t value) {
    buffer_add_byte(out, ',');
    if (known && value != UNKNOWN)
        buffer_add_decimal(out, value);
}

static void add_address(struct buffer *out, bool known, uint64_t value) {
    buffer_add_byte(out, ',');
    if (known)
        buffer_printf(out, "0x%" PRIx64, value);
}

static void add_head(struct buffer *out, const struct detail *detail, uint64_t time_ns) {
    buffer_add_text(out, event_type_name(detail->type));
    add_number(out, true, time_ns);
}

static void add_place(struct buffer *out, const struct detail *detail, struct buffer *scratch) {
    struct frame frame = detail->stack ? *detail->stack->frame : (struct frame){0};
    bool is_sample = detail->type == TRACEMILL_SAMPLE;
    if (is_load_or_unload(detail) && detail->mapping)
        add_address(out, detail->mapping->flags & MAPPING_HAS_ADDRESS, detail->mapping->address);
    else
        add_address(out, frame.flags & FRAME_HAS_ADDRESS, frame.address);
    add_text(out, detail->stack || is_sample ? frame_label(&frame, scratch) : span_of(""));
    add_text(out, pool_span(frame_module_name(&frame)));
    add_text(out, pool_span(frame.file));
    add_number(out, frame.line, frame.line);
    scratch->size = 0;
    stack_add_folded(scratch, is_sample ? detail->stack : NULL);
    add_text(out, buffer_span(scratch));
}

static void add_rest(struct buffer *out, const struct detail *detail) {
    struct thread thread =
        detail->thread ? *detail->thread : (struct thread){UNKNOWN, UNKNOWN, NULL, NULL};
    struct mapping mapping =
        is_load_or_unload(detail) && detail->mapping ? *detail->mapping : (struct mapping){0};
    struct buffer scratch = {0};
    add_number(out, detail->flags & DETAIL_HAS_CPU, detail->cpu);
    add_number(out, true, thread.pid);
    add_text(out, pool_span(thread.process));
    add_number(out, true, thread.tid);
    add_text(out, pool_span(thread.name));
    add_place(out, detail, &scratch);
    add_address(out, detail->flags & DETAIL_HAS_LINK, detail->sample.link);
    add_number(out, mapping.flags & MAPPING_HAS_SIZE, mapping.size);
    add_number(out, detail->flags & DETAIL_HAS_DEPTH, detail->call.depth);
    add_text(out, detail->flags & DETAIL_DOUBTFUL  ? span_of("doubtful")
                  : detail->flags & DETAIL_PARTIAL ? span_of("partial")
                                                   : pool_span(detail_text(detail)));
    scratch.size = 0;
    detail_add_list(&scratch, detail);
    if (!value_count(detail)) /* or they take this column */
        add_text(out, buffer_span(&scratch));
    buffer_free(&scratch);
}

static void add_values(struct buffer *out, const struct batch *batch, const struct event *event) {
    struct buffer text = {0};
    detail_add_list(&text, event->detail);
    buffer_add_text(&text, text.size ? ", " : "");
    event_add_values(&text, batch, event);
    add_text(out, buffer_span(&text));
    buffer_free(&text);
}

static void add_finding(struct buffer *out, const struct finding *finding) {
    struct buffer text = {0};
    finding_describe(&text, finding);
    buffer_add_text(out, "finding");
    add_number(out, finding->has_time, finding->time_ns);
    buffer_add_text(out, ",,,,,,,,,,,,");
    add_number(out, finding_lost_samples(finding), finding->missing);
    buffer_add_byte(out, ',');
    add_text(out, buffer_span(&text));
    buffer_add_byte(out, ',');
    buffer_free(&text);
}

static bool begin(struct sink *sink) {
    buffer_add_text(&sink->output->pending,
                    "type,time_ns,cpu,pid,process,tid,thread,address,function,module,file,line,"
                    "stack,link,size,depth,text,arguments,input\r\n");
    return true;
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    static const struct row_style style = {add_head, add_rest, add_values, add_finding};
    struct csv *csv = sink->state;
    csv->end.size = 0;
    add_text(&csv->end, pool_span(input_names_take(&csv->inputs, sink, batch)));
    buffer_add_text(&csv->end, "\r\n");
    return rows_write(sink, batch, &style, buffer_span(&csv->end));
}

static void release(void *state) {
    struct csv *csv = state;
    rows_release(state);
    input_names_free(&csv->inputs);
    buffer_free(&csv->end);
}

const struct sink_format csv_sink = {
    .name = "csv",
    .description = "a row for each event, for pandas and spreadsheets",
    .extensions = {".csv"},
    .state_size = sizeof(struct csv),
    .begin = begin,
    .write = write_batch,
    .release = release,
};
