#include "exporters/rows.h"

enum { RENDERED_BYTES = 8 * MIB };

struct rendering {
    size_t start, size;
};

static struct span rest_of_row(struct rows *rows, const struct detail *detail,
                               const struct row_style *style) {
    if (rows->rendered.size > RENDERED_BYTES)
        memo_clear(&rows->spans);
    if (!rows->spans.size)
        rows->rendered.size = 0;
    struct rendering *known = MEMO(&rows->spans, struct rendering, detail);
    if (!known)
        return span_of("");
    if (!known->size) {
        known->start = rows->rendered.size;
        style->rest(&rows->rendered, detail);
        known->size = rows->rendered.size - known->start;
    }
    return span_first(span_after(buffer_span(&rows->rendered), known->start), known->size);
}

bool rows_write(struct sink *sink, const struct batch *batch, const struct row_style *style) {
    struct rows *rows = sink->state;
    struct buffer *out = &sink->output->pending;
    memo_follow(&rows->spans, batch->tables->generation);
    VECTOR_EACH (event, &batch->events) {
        struct span rest = rest_of_row(rows, event->detail, style);
        if (!memory_check(sink->error))
            return false;
        for (uint64_t i = 0; i < event->count; i++) {
            style->head(out, event->detail, event_time_at(event, i));
            buffer_add_span(out, rest);
            if (!output_drain(sink->output, sink->error))
                return false;
        }
    }
    for (size_t i = 0; sink->with_findings && i < batch->findings.count; i++)
        style->finding(out, &batch->findings.items[i]);
    return output_drain(sink->output, sink->error);
}

void rows_release(void *state) {
    struct rows *rows = state;
    memo_free(&rows->spans);
    buffer_free(&rows->rendered);
}
