#include "exporters/rows.h"

#include "exporters/formats.h"

enum { RENDERED_BYTES = 8 * MIB };

struct rendering {
    size_t start, size;
};

static struct span rest_of_row(struct rows *rows, const struct tables *tables,
                               const struct detail *detail, const struct row_style *style) {
    if (rows->rendered.size > RENDERED_BYTES)
        cache_clear(&rows->spans);
    if (!cache_memo(&rows->spans, tables)->size)
        rows->rendered.size = 0;
    struct rendering *known = CACHED(&rows->spans, tables, struct rendering, detail);
    if (!known)
        return span_of("");
    if (!known->size) {
        known->start = rows->rendered.size;
        style->rest(&rows->rendered, detail);
        known->size = rows->rendered.size - known->start;
    }
    return span_first(span_after(buffer_span(&rows->rendered), known->start), known->size);
}

bool rows_write(struct sink *sink, const struct batch *batch, const struct row_style *style,
                struct span end) {
    struct rows *rows = sink->state;
    struct buffer *out = &sink->output->pending;
    VECTOR_EACH (event, &batch->events) {
        struct span rest = rest_of_row(rows, batch->tables, event->detail, style);
        for (uint64_t i = 0; i < event->count; i++) {
            style->head(out, event->detail, event_time_at(event, i));
            buffer_add_span(out, rest);
            if (value_count(event->detail))
                style->values(out, batch, event);
            buffer_add_span(out, end);
            if (!output_drain(sink->output, &sink->failure))
                return false;
        }
    }
    for (size_t i = 0; sink->with_findings && i < batch->findings.count; i++) {
        style->finding(out, &batch->findings.items[i]);
        buffer_add_span(out, end);
    }
    return output_drain(sink->output, &sink->failure);
}

void rows_release(void *state) {
    struct rows *rows = state;
    cache_free(&rows->spans);
    buffer_free(&rows->rendered);
}
