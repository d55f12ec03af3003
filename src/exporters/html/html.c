/* One page that works offline: page.html, with the style, the script and the data put into it. */
#include <inttypes.h>
#include <resolv.h>

#include "exporters/formats.h"
#include "exporters/html/grid.h"
#include "exporters/totals.h"
#include "model/json.h"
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
    struct buffer *out = &page->marks;
    if (page->mark_count++ >= MOST_MARKS)
        return;
    buffer_printf(out, "%s{\"type\":\"%s\",\"name\":", out->size ? "," : "",
                  event_type_name(event->detail->type));
    text_add_json_for_html(
        out, span_first(span_base_name(pool_span(event->detail->text)), LONGEST_LABEL));
    json_add_number(out, "time", event->time_ns);
    json_add_number(out, "order", order);
    buffer_add_byte(out, '}');
}

static bool begin(struct sink *sink) {
    struct profile *profile = &((struct totals *)sink->state)->profile;
    profile->keeps_order = profile->copier.names_only = true;
    return true;
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    struct page *page = sink->state;
    uint64_t order = page->summary.counts[TRACEMILL_SAMPLE];
    VECTOR_EACH (event, &batch->events) {
        if (event->detail->type == TRACEMILL_SAMPLE)
            order += event->count;
        else if (is_load_or_unload(event->detail) || event->detail->type == TRACEMILL_SIGNAL)
            take_mark(page, event, order);
    }
    VECTOR_EACH (finding, &batch->findings) {
        if (finding->duration_ns && !finding->links_only)
            take_gap(page, finding);
    }
    summary_add(&page->summary, batch);
    return totals_write(sink, batch);
}

static void add_text(struct buffer *out, struct span text) {
    json_separate(out);
    text_add_json_for_html(out, text);
}

static void add_number(struct buffer *out, uint64_t number) {
    json_separate(out);
    buffer_add_decimal(out, number);
}

/* Flat lists: a name and a module for each function, a parent and a function for each node. */
static void add_tree(struct page *page, struct buffer *out) {
    struct grid *grid = &page->grid;
    struct pool functions = {0};
    buffer_add_text(out, ",\"nodes\":[");
    VECTOR_EACH (each, &grid->nodes) {
        const struct tree_node *node = *each;
        add_number(out, grid_node_place(grid, node->key.parent));
        add_number(out, pool_id(pool_add(&functions, &node->key.function, sizeof(void *), 0)));
    }
    buffer_add_text(out, "],\"functions\":[");
    for (size_t id = 1; id <= pool_count(&functions); id++) {
        const struct function *function = *(struct function **)pool_at(&functions, id);
        add_text(out, pool_span(function->key.name));
        add_text(out, pool_span(function->key.module));
    }
    buffer_add_byte(out, ']');
    pool_free(&functions);
}

static void add_grid(struct page *page, struct buffer *out) {
    const struct grid *grid = &page->grid;
    buffer_add_text(out, ",\"threads\":[");
    VECTOR_EACH (thread, &grid->threads)
        add_text(out, *thread ? span_first(thread_label(*thread, &page->scratch), LONGEST_LABEL)
                              : span_of("all samples"));
    if (grid->has_other_threads)
        add_text(out, span_of("other threads"));
    buffer_add_text(out, "],\"rows\":[");
    for (size_t id = 1; id <= pool_count(&grid->rows); id++) {
        const struct grid_key *key = pool_at(&grid->rows, id);
        add_number(out, key->thread);
        add_number(out, 4 * (uint64_t)key->node + 2 * (uint64_t)key->lumped + key->idle);
    }
    buffer_printf(out, "],\"clock\":%s", grid->has_clock ? "true" : "false");
    json_add_number(out, "start", grid->start);
    json_add_number(out, "span", grid->end - grid->start);
    json_add_number(out, "width", grid->width);
    json_add_number(out, "period", grid->period_ns);
    json_add_number(out, "buckets", grid->buckets);
    buffer_add_text(out, ",\"cells\":\"");
    size_t room = grid->cells.size / 3 * 4 + 8;
    if (buffer_reserve(out, room))
        out->size += (size_t)b64_ntop((const uint8_t *)grid->cells.data, grid->cells.size,
                                      out->data + out->size, room);
    buffer_add_byte(out, '"');
}

static void add_data(struct sink *sink, struct buffer *out) {
    struct page *page = sink->state;
    const struct summary *summary = &page->summary;
    buffer_add_text(out, "{\"title\":");
    text_add_json_for_html(out, span_of(sink->title));
    text_add_json_member(out, "unit", measure_unit(page->totals.profile.measure));
    json_add_number(out, "missing", summary->findings.missing);
    json_add_number(out, "faults", summary->findings.count);
    json_add_number(out, "unnamed", summary->counts[TRACEMILL_SAMPLE] - summary->named);
    json_add_number(out, "doubtful", summary->doubtful);
    json_add_number(out, "unshownMarks", page->mark_count - MIN(page->mark_count, MOST_MARKS));
    buffer_printf(out, ",\"marks\":[%s],\"gaps\":[", buffer_text(&page->marks));
    VECTOR_EACH (gap, &page->gaps) {
        add_number(out, gap->from);
        add_number(out, gap->to);
    }
    buffer_add_byte(out, ']');
    add_tree(page, out);
    add_grid(page, out);
    buffer_add_byte(out, '}');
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
