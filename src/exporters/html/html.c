/* The page of a trace. */
#include "exporters/formats.h"
#include "exporters/html/document.h"
#include "exporters/html/packed_table.h"
#include "exporters/totals.h"

enum { MOST_CALLS = 200000, BYTES_FOR_A_CALL = 8, MOST_INPUTS = 500, LONGEST_LABEL = 100 };

struct page {
    struct totals totals;
    struct summary summary;
    struct document document;
    struct packed_table calls;
    uint64_t last_start;
};

static bool begin(struct sink *sink) {
    return totals_begin(sink, PRECISION_LINE, KEEP_THREADS | KEEP_STATES | KEEP_ORDER);
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    struct page *page = sink->state;
    tracks_add(&page->document.tracks, batch);
    axis_add(&page->document.axis, batch);
    summary_add(&page->summary, batch);
    return totals_write(sink, batch);
}

static void add_timed_call(void *context, const struct slice *call) {
    struct page *page = context;
    const struct page_row *row = page_row_of(&page->document.page, call->row);
    if (!row || row->is_lumped)
        return;
    uint64_t start = axis_time(&page->document.axis,
                               row_context(&page->totals.table, call->row)->input, call->start_ns);
    PACKED_ADD(&page->calls, pool_id(row) - 1, call->duration_ns, start - page->last_start);
    page->last_start = start;
}

/* Each call if they fit, and otherwise their sums. */
static bool add_calls(struct page *page, tracemill_error *error) {
    struct document *document = &page->document;
    struct call_table *table = &page->totals.table;
    size_t most = MIN(MOST_CALLS, document_room(document) / 2 / BYTES_FOR_A_CALL);
    bool are_timed =
        table->part.events[MEASURE_CALL_TIME] <= most && document->axis.kind == AXIS_TIME;
    bool is_added = !are_timed ||
                    call_table_replay(table, &table->part, SLICE_CALL, add_timed_call, page, error);
    for (uint32_t id = 1; !are_timed && id < table->part.end_row; id++) {
        const struct page_row *row = page_row_of(&document->page, id);
        if (row && !row->is_lumped && row_amount(table, id, AMOUNT_CALLS))
            PACKED_ADD(&page->calls, pool_id(row) - 1, row_amount(table, id, AMOUNT_CALLS_NS),
                       row_amount(table, id, AMOUNT_CALLS),
                       row_amount(table, id, AMOUNT_LONGEST_NS));
    }
    json_packed(&document->data, "calls",
                are_timed ? "row length start" : "row length count longest", &page->calls);
    return is_added;
}

static void add_facts(struct json *json, const struct summary *summary) {
    struct buffer scratch = {0};
    json_open_object(json, "facts");
    json_counts(json, &summary->all);
    json_number(json, "threads", pool_count(&summary->threads));
    json_text(json, "ended",
              pool_count(&summary->inputs) == 1 ? summary_ending(summary, &scratch) : NULL);
    json_close_object(json);
    json_open_list(json, "inputs");
    for (size_t id = 1; id <= MIN(pool_count(&summary->inputs), MOST_INPUTS); id++) {
        const struct input_tally *input = pool_at(&summary->inputs, id);
        struct span name = span_base_name(span_of(summary_note(summary, input, NOTE_NAME)));
        json_open_object(json, NULL);
        json_number(json, "number", input->number);
        json_span(json, "name", span_first(name, LONGEST_LABEL));
        json_number(json, "samples", input->counts.events[TRACEMILL_SAMPLE]);
        json_number(json, "missing", input->counts.findings.missing);
        json_close_object(json);
    }
    json_close_list(json);
    buffer_free(&scratch);
}

static bool finish(struct sink *sink) {
    struct page *page = sink->state;
    struct document *document = &page->document;
    struct call_table *table = &page->totals.table;
    if (!totals_finish(sink) || !axis_find(&document->axis, table, &page->summary, &sink->failure))
        return false;
    document_begin(document, &sink->output->pending, &page->totals.tree);
    json_text(&document->data, "title", sink->title);
    json_weights(&document->data, &table->part, table->part.total);
    add_facts(&document->data, &page->summary);
    return (table->part.measure != MEASURE_CALL_TIME || add_calls(page, &sink->failure)) &&
           document_finish(document, &sink->failure);
}

static void release(void *state) {
    struct page *page = state;
    totals_release(state);
    summary_free(&page->summary);
    document_free(&page->document);
}

const struct sink_format html_sink = {
    .name = "html",
    .description = "a page with a flame graph, a timeline and a table",
    .extensions = {".html", ".htm"},
    .state_size = sizeof(struct page),
    .begin = begin,
    .write = write_batch,
    .finish = finish,
    .release = release,
};
