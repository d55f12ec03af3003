/* A line for each event, for people. */
#include <inttypes.h>

#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/rows.h"
#include "model/label.h"

enum { DEEPEST_INDENT = 40 };

static void add_head(struct buffer *out, const struct detail *detail, uint64_t time_ns) {
    (void)detail;
    if (time_ns != UNKNOWN)
        buffer_printf(out, "%4" PRIu64 ".%09" PRIu64 "  ", time_ns / NS_PER_SECOND,
                      time_ns % NS_PER_SECOND);
}

static void add_stack(struct buffer *line, const struct stack *stack, struct buffer *scratch) {
    const struct frame *first = innermost(stack);
    if (first && first->flags & FRAME_HAS_ADDRESS && (first->function || first->module))
        buffer_printf(line, "0x%" PRIx64 " ", first->address);
    for (; stack; stack = stack->caller) {
        buffer_add_span(line, frame_label(stack->frame, scratch));
        if (stack->caller)
            buffer_add_text(line, " <- ");
    }
}

static void add_body(struct buffer *line, const struct detail *detail, struct buffer *scratch) {
    if (is_entry_or_exit(detail))
        buffer_printf(
            line, "%*s%.*s", 2 * (int)MIN(detail->depth, DEEPEST_INDENT), "",
            SPAN_FORMAT(pool_span(detail->stack ? detail->stack->frame->function : NULL)));
    if (!is_entry_or_exit(detail) || !detail->stack || !detail->stack->frame->function)
        add_stack(line, detail->stack, scratch);
    if (detail->text)
        buffer_printf(line, "%s%s",
                      detail->type == TRACEMILL_EXIT ? " = "
                      : detail->stack                ? ":  "
                                                     : "",
                      detail->text);
    if (value_count(detail->values)) {
        buffer_add_text(line, " (");
        detail_add_values(line, detail);
        buffer_add_byte(line, ')');
    }
    if (detail->flags & DETAIL_HAS_ADDRESS)
        buffer_printf(line, "  %s 0x%" PRIx64, is_load_or_unload(detail) ? "at" : "link",
                      detail->address);
    if (detail->flags & DETAIL_HAS_SIZE)
        buffer_printf(line, ", %s", say_count(detail->size, "byte").text);
    if (detail->flags & DETAIL_DOUBTFUL)
        buffer_add_text(line, "  (doubtful)");
}

static void add_rest(struct buffer *out, const struct detail *detail) {
    struct buffer line = {0};
    struct buffer scratch = {0};
    buffer_printf(&line, "%-6s  ", event_type_name(detail->type));
    if (detail->flags & DETAIL_HAS_CPU)
        buffer_printf(&line, "cpu %" PRIu32 "  ", detail->cpu);
    if (detail->thread) {
        buffer_add_span(&line, thread_label(detail->thread, &scratch));
        buffer_add_text(&line, "  ");
    }
    add_body(&line, detail, &scratch);
    text_add_printable(out, buffer_span(&line));
    buffer_add_byte(out, '\n');
    buffer_free(&line);
    buffer_free(&scratch);
}

static void add_finding(struct buffer *out, const struct finding *finding) {
    buffer_add_text(out, "finding  ");
    finding_describe(out, finding);
    buffer_add_byte(out, '\n');
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    static const struct row_style style = {add_head, add_rest, add_finding};
    return rows_write(sink, batch, &style);
}

const struct sink_format listing_sink = {
    .name = "listing",
    .state_size = sizeof(struct rows),
    .write = write_batch,
    .release = rows_release,
};
