#include <inttypes.h>

#include "cli/report.h"
#include "model/json.h"

/* JSON parsers recurse, and many give up at a few hundred levels. */
enum { USUAL_DEPTH = 100, ROWS_WITH_SOURCE = 100 };

static void open_function(struct buffer *out, const struct function *function) {
    buffer_add_text(out, "{\"function\":");
    text_add_json(out, pool_span(function->key.name));
    text_add_json_member(out, "module", function->key.module);
}

static void add_function(struct buffer *out, const struct function *function) {
    open_function(out, function);
    text_add_json_member(out, "file", function->file);
    json_add_number(out, "self", function->self);
    json_add_number(out, "total", function->total);
    buffer_add_byte(out, '}');
}

static void add_calls(struct buffer *out, const struct function *function) {
    open_function(out, function);
    json_add_number(out, "count", function->calls);
    json_add_number(out, "total_ns", function->call_total_ns);
    json_add_number(out, "self_ns", function->call_self_ns);
    json_add_number(out, "off_cpu_ns", function->off_cpu_ns);
    json_add_number(out, "mean_ns", function->calls_ns / function->calls);
    json_add_number(out, "longest_ns", function->longest_ns);
    buffer_add_byte(out, '}');
}

static void add_part(struct report *report, size_t kind, const struct part *part,
                     bool with_source) {
    struct buffer *out = &report->session->output.pending;
    const struct frame *frame =
        kind == BY_STACK ? ((const struct stack *)part->key)->frame : part->key;
    buffer_printf(out, "{\"self\":%" PRIu64, part->weight);
    if (kind == BY_THREAD || kind == BY_PROCESS)
        json_add_thread(out, part->key);
    else if (kind == BY_STACK)
        json_add_stack(out, part->key);
    else if (frame)
        json_add_frame(out, frame);
    if (kind >= BY_LINE && with_source && source_line_text(frame, &report->scratch))
        text_add_json_member(out, "source", buffer_text(&report->scratch));
    buffer_add_byte(out, '}');
}

static bool print_list(struct report *report, size_t section) {
    struct session *session = report->session;
    struct buffer *out = &session->output.pending;
    const struct ranking *rows = section == SECTION_FUNCTIONS ? &report->functions
                                 : section == SECTION_CALLS   ? &report->calls
                                                              : &report->breakdowns[section].ranked;
    for (size_t i = 0; i < report_rows(report, rows->count, SIZE_MAX); i++) {
        buffer_add_text(out, i ? ",\n" : "\n");
        if (section == SECTION_FUNCTIONS)
            add_function(out, rows->items[i]);
        else if (section == SECTION_CALLS)
            add_calls(out, rows->items[i]);
        else
            add_part(report, section, rows->items[i], i < ROWS_WITH_SOURCE);
        if (!output_drain(&session->output, &session->error))
            return false;
    }
    return true;
}

static bool print_tree(struct report *report) {
    struct session *session = report->session;
    struct buffer *out = &session->output.pending;
    uint64_t deepest = session->options.depth == UNKNOWN ? USUAL_DEPTH : session->options.depth;
    size_t depth = 1;
    for (const struct tree_node *node = report->table.root.first_child; node;) {
        open_function(out, node->key.function);
        json_add_number(out, "self", node->self);
        json_add_number(out, "total", node->total);
        buffer_add_text(out, ",\"children\":[");
        size_t from = depth;
        node = tree_next(node, depth != deepest, &depth);
        for (size_t level = MAX(depth, 1); level <= from; level++)
            buffer_add_text(out, "]}");
        if (node && depth <= from)
            buffer_add_text(out, ",\n");
        if (!output_drain(&session->output, &session->error))
            return false;
    }
    return true;
}

bool report_print_json(struct report *report) {
    struct buffer *out = &report->session->output.pending;
    buffer_printf(out, "{\"unit\":\"%s\",\"total\":%" PRIu64, measure_unit(report->profile.measure),
                  report->profile.total);
    summary_add_json(out, &report->summary);
    for (size_t i = 0; i < SECTIONS; i++) {
        size_t section = (SECTION_FUNCTIONS + i) % SECTIONS;
        if (!report->shows[section])
            continue;
        buffer_printf(out, ",\n\"%s\":[", section_names[section]);
        if (!(section == SECTION_TREE ? print_tree(report) : print_list(report, section)))
            return false;
        buffer_add_byte(out, ']');
    }
    buffer_add_text(out, "}\n");
    return true;
}
