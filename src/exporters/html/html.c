/* The page of a trace. */
#include "exporters/formats.h"
#include "exporters/html/document.h"
#include "exporters/html/sheet.h"
#include "exporters/totals.h"

enum { MOST_CALLS = 200000, BYTES_FOR_A_CALL = 8, MOST_INPUTS = 500, LONGEST_LABEL = 100 };

struct timed_call {
    const struct profile_row *row;
    struct interval time;
};

struct page {
    struct totals totals;
    struct summary summary;
    struct document document;
    VECTOR(struct timed_call) calls; /* all of them, unless there are more than MOST_CALLS */
};

static void take_call(void *context, const struct profile_row *row, struct interval time) {
    struct page *page = context;
    if (page->calls.count <= MOST_CALLS)
        VECTOR_PUSH(&page->calls, (struct timed_call){row, time});
}

static bool begin(struct sink *sink) {
    struct page *page = sink->state;
    struct profile *profile = &page->totals.profile;
    profile->keeps_order = profile->copier.names_only = profile->copier.keeps_lines = true;
    profile->on_call = take_call;
    profile->context = page;
    profile_tell_states(profile, sink->idle_rules);
    return true;
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    struct page *page = sink->state;
    tracks_add(&page->document.tracks, batch);
    summary_add(&page->summary, batch);
    return totals_write(sink, batch);
}

/* Each call if they fit, and otherwise their sums. */
static void add_calls(struct json *json, struct page *page) {
    struct document *document = &page->document;
    const struct profile *profile = &page->totals.profile;
    size_t most = MIN(MOST_CALLS, document_room(document) / 2 / BYTES_FOR_A_CALL);
    bool are_timed = page->calls.count <= most && document->axis.kind == AXIS_TIME;
    struct sheet sheet = {0};
    uint64_t last_start = 0;
    for (size_t i = 0; i < (are_timed ? page->calls.count : profile_row_count(profile)); i++) {
        const struct profile_row *own =
            are_timed ? page->calls.items[i].row : profile_row_at(profile, i);
        const struct scene_row *row = scene_row_of(&document->scene, own);
        if (!row || row->is_lumped || !own->calls)
            continue;
        if (!are_timed) {
            SHEET_ADD(&sheet, pool_id(row) - 1, own->calls_ns, own->calls, own->longest_ns);
            continue;
        }
        struct interval time = page->calls.items[i].time;
        uint64_t start = axis_time(&document->axis, own->key.input, time.from);
        SHEET_ADD(&sheet, pool_id(row) - 1, time.to - time.from, start - last_start);
        last_start = start;
    }
    json_sheet(json, "calls", are_timed ? "row length start" : "row length count longest", &sheet);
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
    struct profile *profile = &page->totals.profile;
    if (!totals_finish(sink) ||
        !axis_find(&document->axis, profile, &page->summary, &sink->failure))
        return false;
    document_begin(document, &sink->output->pending, &page->totals.functions);
    json_text(&document->data, "title", sink->title);
    json_weights(&document->data, profile, profile->total);
    add_facts(&document->data, &page->summary);
    if (profile->measure == MEASURE_CALL_TIME)
        add_calls(&document->data, page);
    return document_finish(document, &sink->failure);
}

static void release(void *state) {
    struct page *page = state;
    totals_release(state);
    summary_free(&page->summary);
    document_free(&page->document);
    VECTOR_FREE(&page->calls);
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
