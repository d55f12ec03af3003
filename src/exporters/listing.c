/* A line for each event, for people. */
#include <inttypes.h>

#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/rows.h"
#include "model/label.h"

enum { DEEPEST_INDENT = 40 };

static const struct {
    unsigned flag;
    const char *text;
} remarks[] = {{DETAIL_RUNNING, "running"},
               {DETAIL_QUEUED, "queued"},
               {DETAIL_CRASHED, "crashed"},
               {DETAIL_DOUBTFUL, "doubtful"},
               {DETAIL_PARTIAL, "partial"}};

static void add_head(struct buffer *out, const struct detail *detail, uint64_t time_ns) {
    (void)detail;
    if (time_ns != UNKNOWN)
        buffer_printf(out, "%4" PRIu64 ".%09" PRIu64 "  ", time_ns / NS_PER_SECOND,
                      time_ns % NS_PER_SECOND);
}

static void add_stack(struct buffer *line, const struct stack *stack, struct buffer *scratch) {
    const struct frame *first = innermost(stack);
    if (first && first->flags & FRAME_HAS_ADDRESS && (first->function || frame_module(first)))
        buffer_printf(line, "0x%" PRIx64 " ", first->address);
    for (; stack; stack = stack->caller) {
        buffer_add_span(line, frame_label(stack->frame, scratch));
        if (stack->caller)
            buffer_add_text(line, " <- ");
    }
}

static void add_mapping(struct buffer *line, const struct mapping *mapping) {
    if (mapping->flags & MAPPING_HAS_ADDRESS)
        buffer_printf(line, "  at 0x%" PRIx64, mapping->address);
    if (mapping->flags & MAPPING_HAS_SIZE)
        buffer_printf(line, ", %s", say_count(mapping->size, "byte").text);
    if (mapping->module && mapping->module->build_id)
        buffer_printf(line, ", build %s", mapping->module->build_id);
}

static void add_waiting(struct buffer *line, const struct wait *wait) {
    buffer_add_text(line, "  (waiting");
    if (wait)
        buffer_printf(line, ": %s", wait_kind_name(wait->kind));
    if (wait && wait->object)
        buffer_printf(line, ", %s", wait->object);
    if (wait && wait->holder != UNKNOWN)
        buffer_printf(line, ", held by %" PRIu64, wait->holder);
    buffer_add_byte(line, ')');
}

static void add_body(struct buffer *line, const struct detail *detail, struct buffer *scratch) {
    if (is_entry_or_exit(detail))
        buffer_printf(
            line, "%*s%.*s", 2 * (int)MIN(detail->call.depth, DEEPEST_INDENT), "",
            SPAN_FORMAT(pool_span(detail->stack ? detail->stack->frame->function : NULL)));
    if (!is_entry_or_exit(detail) || !detail->stack || !detail->stack->frame->function)
        add_stack(line, detail->stack, scratch);
    if (detail_text(detail))
        buffer_printf(line, "%s%s",
                      detail->type == TRACEMILL_EXIT ? " = "
                      : detail->stack                ? ":  "
                                                     : "",
                      detail_text(detail));
    if (list_count(detail_list(detail))) {
        buffer_add_text(line, " (");
        detail_add_list(line, detail);
        buffer_add_byte(line, ')');
    }
    if (is_load_or_unload(detail) && detail->mapping)
        add_mapping(line, detail->mapping);
    if (detail->type == TRACEMILL_FORK && detail->parent_pid != UNKNOWN)
        buffer_printf(line, "of process %" PRIu64, detail->parent_pid);
    if (detail->flags & DETAIL_HAS_LINK)
        buffer_printf(line, "  link 0x%" PRIx64, detail->sample.link);
    if (detail->flags & DETAIL_WAITING)
        add_waiting(line, detail_wait(detail));
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (detail->flags & remarks[i].flag)
            buffer_printf(line, "  (%s)", remarks[i].text);
}

static void add_rest(struct buffer *out, const struct detail *detail) {
    struct buffer line = {0};
    struct buffer scratch = {0};
    buffer_printf(&line, "%-6s  ", event_type_name(detail->type));
    if (detail->flags & DETAIL_HAS_CPU)
        buffer_printf(&line, "cpu %" PRIu32 "  ", detail->cpu);
    if (detail->thread) {
        buffer_add_span(&line, (is_process_change(detail) ? process_label : thread_label)(
                                   detail->thread, &scratch));
        buffer_add_text(&line, "  ");
    }
    add_body(&line, detail, &scratch);
    text_add_printable(out, buffer_span(&line));
    buffer_free(&line);
    buffer_free(&scratch);
}

static void add_values(struct buffer *out, const struct batch *batch, const struct event *event) {
    struct buffer text = {0};
    buffer_add_text(&text, "  ");
    event_add_values(&text, batch, event);
    text_add_printable(out, buffer_span(&text));
    buffer_free(&text);
}

static void add_finding(struct buffer *out, const struct finding *finding) {
    buffer_add_text(out, "finding  ");
    finding_describe(out, finding);
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    static const struct row_style style = {add_head, add_rest, add_values, add_finding};
    return rows_write(sink, batch, &style, span_of("\n"));
}

const struct sink_format listing_sink = {
    .name = "listing",
    .state_size = sizeof(struct rows),
    .write = write_batch,
    .release = rows_release,
};
