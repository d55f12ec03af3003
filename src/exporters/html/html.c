/* One page that works offline: page.html, with the style, the script and the data put into it. */
#include <inttypes.h>
#include <resolv.h>

#include "exporters/formats.h"
#include "exporters/html/grid.h"
#include "exporters/totals.h"
#include "model/label.h"

static const unsigned char page_html[] = {
#include "page.html.bytes"
};
static const unsigned char page_css[] = {
#include "page.css.bytes"
};
static const unsigned char page_js[] = {
#include "page.js.bytes"
};

enum { MOST_MARKS = 500, MOST_GAPS = 4096, LONGEST_LABEL = 100 };

struct page {
    struct totals totals;
    struct summary summary;
    struct grid grid;
    struct buffer marks, scratch;
    struct json mark_list;
    size_t mark_count;
    VECTOR(struct interval) gaps;
    uint64_t gap_slack; /* gaps nearer than this are drawn as one */
};

static void add_gap(struct page *page, struct interval gap) {
    struct interval *last = VECTOR_LAST(&page->gaps);
    if (last && gap.from >= last->from && gap.from <= saturating_add(last->to, page->gap_slack))
        last->to = MAX(last->to, gap.to);
    else if (page->gaps.count < MOST_GAPS)
        VECTOR_PUSH(&page->gaps, gap);
}

static void take_gap(struct page *page, const struct finding *finding) {
    while (page->gaps.count == MOST_GAPS && page->gap_slack != UNKNOWN) {
        page->gap_slack = saturating_add(saturating_multiply(page->gap_slack, 2), NS_PER_MS);
        page->gaps.count = 0;
        for (size_t i = 0; i < MOST_GAPS; i++)
            add_gap(page, page->gaps.items[i]);
    }
    add_gap(page, (struct interval){finding->time_ns,
                                    saturating_add(finding->time_ns, finding->duration_ns)});
}

/* `order` is how many samples came before it, which places it if there is no clock. */
static void take_mark(struct page *page, const struct event *event, uint64_t order) {
    struct json *json = &page->mark_list;
    if (page->mark_count++ >= MOST_MARKS)
        return;
    json_open_object(json, NULL);
    json_text(json, "type", event_type_name(event->detail->type));
    json_span(json, "name",
              span_first(span_base_name(pool_span(detail_text(event->detail))), LONGEST_LABEL));
    json_number(json, "time", event->time_ns);
    json_number(json, "order", order);
    json_close_object(json);
}

static bool begin(struct sink *sink) {
    struct page *page = sink->state;
    struct profile *profile = &page->totals.profile;
    page->mark_list = (struct json){.out = &page->marks, .in_html = true};
    profile->keeps_order = profile->copier.names_only = true;
    return true;
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    struct page *page = sink->state;
    uint64_t order = page->summary.all.events[TRACEMILL_SAMPLE];
    VECTOR_EACH (event, &batch->events) {
        if (event->detail->type == TRACEMILL_SAMPLE)
            order += event->count;
        else if (is_load_or_unload(event->detail) || event->detail->type == TRACEMILL_SIGNAL)
            take_mark(page, event, order);
    }
    VECTOR_EACH (finding, &batch->findings) {
        if (finding->missing && finding_has_extent(finding) && !finding->links_only)
            take_gap(page, finding);
    }
    summary_add(&page->summary, batch);
    return totals_write(sink, batch);
}

/* Flat lists: a name and a module for each function, a parent and a function for each node. */
static void add_tree(struct page *page, struct json *json) {
    struct grid *grid = &page->grid;
    struct pool functions = {0};
    json_open_list(json, "nodes");
    VECTOR_EACH (each, &grid->nodes) {
        const struct tree_node *node = *each;
        json_number(json, NULL, grid_node_place(grid, node->key.parent));
        json_number(json, NULL,
                    pool_id(pool_add(&functions, &node->key.function, sizeof(void *), 0)));
    }
    json_close_list(json);
    json_open_list(json, "functions");
    for (size_t id = 1; id <= pool_count(&functions); id++) {
        const struct function *function = *(struct function **)pool_at(&functions, id);
        json_span(json, NULL, function_label(function, &page->scratch));
        json_span(json, NULL, pool_span(function->module));
    }
    json_close_list(json);
    pool_free(&functions);
}

static void add_base64(struct buffer *out, struct span bytes) {
    size_t room = bytes.size / 3 * 4 + 8;
    buffer_add_byte(out, '"');
    if (buffer_reserve(out, room))
        out->size +=
            (size_t)b64_ntop((const uint8_t *)bytes.data, bytes.size, out->data + out->size, room);
    buffer_add_byte(out, '"');
}

static void add_grid(struct page *page, struct json *json) {
    const struct grid *grid = &page->grid;
    json_open_list(json, "threads");
    VECTOR_EACH (thread, &grid->threads)
        json_span(json, NULL,
                  *thread ? span_first(thread_label(*thread, &page->scratch), LONGEST_LABEL)
                          : span_of("all samples"));
    if (grid->has_other_threads)
        json_text(json, NULL, "other threads");
    json_close_list(json);
    json_open_list(json, "rows");
    for (size_t id = 1; id <= pool_count(&grid->rows); id++) {
        const struct grid_key *key = pool_at(&grid->rows, id);
        json_number(json, NULL, key->thread);
        json_number(json, NULL, 4 * (uint64_t)key->node + 2 * (uint64_t)key->lumped + key->idle);
    }
    json_close_list(json);
    json_bool(json, "clock", grid->has_clock);
    json_number(json, "start", grid->start);
    json_number(json, "span", grid->end - grid->start);
    json_number(json, "width", grid->width);
    json_number(json, "period", page->totals.profile.weighing == BY_COUNT ? grid->period_ns : 0);
    json_number(json, "buckets", grid->buckets);
    add_base64(json_raw(json, "cells"), buffer_span(&grid->cells));
}

static void add_data(struct sink *sink, struct buffer *out) {
    struct page *page = sink->state;
    const struct counts *counts = &page->summary.all;
    struct json json = {.out = out, .in_html = true};
    json_open_object(&json, NULL);
    json_text(&json, "title", sink->title);
    json_text(&json, "unit", profile_unit(&page->totals.profile));
    json_number(&json, "missing", counts->findings.missing);
    json_number(&json, "faults", counts->findings.count);
    json_number(&json, "unnamed", counts->events[TRACEMILL_SAMPLE] - counts->named);
    json_number(&json, "doubtful", counts->doubtful);
    json_number(&json, "unshownMarks", page->mark_count - MIN(page->mark_count, MOST_MARKS));
    buffer_printf(json_raw(&json, "marks"), "[%s]", buffer_text(&page->marks));
    json_open_list(&json, "gaps");
    VECTOR_EACH (gap, &page->gaps) {
        json_number(&json, NULL, gap->from);
        json_number(&json, NULL, MIN(gap->to, UNKNOWN - 1));
    }
    json_close_list(&json);
    add_tree(page, &json);
    add_grid(page, &json);
    json_close_object(&json);
}

/* Copies the template up to a placeholder, and moves past that. */
static void copy_until(struct buffer *out, struct span *template, const char *placeholder) {
    struct span before = span_of("");
    span_split(*template, placeholder, &before, template);
    buffer_add_span(out, before);
}

static bool finish(struct sink *sink) {
    struct page *page = sink->state;
    if (!totals_finish(sink) || !grid_build(&page->grid, &page->totals.functions, sink->error))
        return false;
    struct buffer *out = &sink->output->pending;
    struct span template = {(const char *)page_html, sizeof page_html};
    copy_until(out, &template, "/* page.css */");
    buffer_add(out, page_css, sizeof page_css);
    copy_until(out, &template, "\"the trace\"");
    add_data(sink, out);
    copy_until(out, &template, "/* page.js */");
    buffer_add(out, page_js, sizeof page_js);
    buffer_add_span(out, template);
    return true;
}

static void release(void *state) {
    struct page *page = state;
    totals_release(state);
    summary_free(&page->summary);
    grid_free(&page->grid);
    buffer_free(&page->marks);
    buffer_free(&page->scratch);
    VECTOR_FREE(&page->gaps);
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
