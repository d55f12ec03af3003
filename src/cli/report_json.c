#include <inttypes.h>

#include "analysis/source_text.h"
#include "cli/report.h"
#include "model/json.h"

/* JSON parsers recurse, and many give up at a few hundred levels. */
enum { USUAL_DEPTH = 100, ROWS_WITH_SOURCE = 100 };

/* Stacks share their callers, so listing each whole would take the square of their depth. */
enum { SURE_FRAMES = 100, SPARE_FRAMES_FOR_A_NODE = 64 };

/* How many frames of a stack to list. It says so if that is not all. */
static size_t allow_frames(struct json *json, struct report *report, size_t depth) {
    size_t outer = depth - MIN(depth, SURE_FRAMES);
    if (report->session->options.full_names)
        return depth;
    if (outer <= report->spare_frames) {
        report->spare_frames -= outer;
        return depth;
    }
    json_number(json, "omitted_frames", outer);
    return SURE_FRAMES;
}

static void add_frames(struct json *json, struct report *report, const struct stack *stack) {
    size_t count = allow_frames(json, report, stack_depth(stack));
    json_open_list(json, "frames");
    for (; count--; stack = stack->caller) {
        json_open_object(json, NULL);
        json_frame(json, stack->frame);
        json_close_object(json);
    }
    json_close_list(json);
}

static void open_function(struct json *json, const struct function *function) {
    json_open_object(json, NULL);
    json_text(json, "function", function->name);
    json_text(json, "module", function->module);
}

static void add_function(struct json *json, const struct function *function) {
    open_function(json, function);
    json_text(json, "file", function->file);
    json_number(json, "self", function->self);
    json_number(json, "total", function->total);
    json_close_object(json);
}

static void add_calls(struct json *json, const struct function *function) {
    open_function(json, function);
    json_number(json, "count", function->calls);
    json_number(json, "total_ns", function->call_total_ns);
    json_number(json, "self_ns", function->call_self_ns);
    json_number(json, "off_cpu_ns", function->off_cpu_ns);
    json_number(json, "mean_ns", function->calls_ns / function->calls);
    json_number(json, "longest_ns", function->longest_ns);
    json_close_object(json);
}

static void add_part(struct json *json, struct report *report, size_t kind, const struct part *part,
                     bool with_source) {
    const struct frame *frame =
        kind == BY_STACK ? ((const struct stack *)part->key)->frame : part->key;
    json_open_object(json, NULL);
    json_number(json, "self", part->weight);
    if (kind == BY_THREAD || kind == BY_PROCESS)
        json_thread(json, part->key);
    else if (kind == BY_STACK)
        add_frames(json, report, part->key);
    else if (frame)
        json_frame(json, frame);
    if (kind >= BY_LINE && with_source && source_line_text(frame, &report->scratch))
        json_text(json, "source", buffer_text(&report->scratch));
    json_close_object(json);
}

static void add_path(struct json *json, struct report *report, const struct path *path) {
    json_open_object(json, NULL);
    json_number(json, "self", path->weight);
    json_number(json, "threads", path->threads ? path->threads : UNKNOWN);
    json_flag(json, "idle", path->key.is_idle);
    json_flag(json, "waiting", path->key.is_waiting);
    size_t count = allow_frames(json, report, path->key.end->depth);
    json_open_list(json, "functions");
    for (const struct tree_node *node = path->key.end; count--; node = node->key.parent)
        json_text(json, NULL, node->key.function->name);
    json_close_list(json);
    json_close_object(json);
}

static void add_counter(struct json *json, const struct report *report,
                        const struct reading_totals *totals) {
    json_open_object(json, NULL);
    json_text(json, "name", totals->key.name);
    json_text(json, "unit", totals->key.unit);
    json_text(json, "subject", totals->key.subject);
    json_thread(json, totals->key.thread);
    json_number(json, "input",
                pool_count(&report->summary.inputs) > 1 ? totals->key.input + 1 : UNKNOWN);
    json_number(json, "count", totals->count);
    json_signed(json, "least", totals->least);
    buffer_printf(json_raw(json, "mean"), "%.15g", reading_mean(totals));
    json_signed(json, "greatest", totals->greatest);
    json_close_object(json);
}

static bool print_list(struct json *json, struct report *report, size_t section) {
    struct session *session = report->session;
    const struct ranking *rows = section == SECTION_FUNCTIONS  ? &report->functions
                                 : section == SECTION_CALLS    ? &report->calls
                                 : section == SECTION_COUNTERS ? &report->counters
                                 : section == SECTION_OFFSETS  ? &report->offsets
                                 : section == SECTION_PATHS    ? &report->outline.ranked
                                                            : &report->breakdowns[section].ranked;
    report->spare_frames =
        MAX_STACK_DEPTH + SPARE_FRAMES_FOR_A_NODE * pool_count(&report->table.nodes);
    for (size_t i = 0; i < report_rows(report, rows->count, SIZE_MAX); i++) {
        json_break_line(json);
        if (section == SECTION_FUNCTIONS || section == SECTION_OFFSETS)
            add_function(json, rows->items[i]);
        else if (section == SECTION_CALLS)
            add_calls(json, rows->items[i]);
        else if (section == SECTION_COUNTERS)
            add_counter(json, report, rows->items[i]);
        else if (section == SECTION_PATHS)
            add_path(json, report, rows->items[i]);
        else
            add_part(json, report, section, rows->items[i], i < ROWS_WITH_SOURCE);
        if (!memory_check(&session->error) || !output_drain(&session->output, &session->error))
            return false;
    }
    return true;
}

static void add_neighbours(struct json *json, const struct report *report,
                           enum direction direction) {
    const struct ranking *rows = &report->neighbours.ranked[direction];
    json_break_line(json);
    json_open_list(json, direction == CALLERS ? "callers" : "callees");
    for (size_t i = 0; i < report_rows(report, rows->count, SIZE_MAX); i++) {
        const struct neighbour_total *row = rows->items[i];
        json_break_line(json);
        open_function(json, row->function);
        json_text(json, "file", row->function->file);
        json_number(json, "total", row->total);
        json_close_object(json);
    }
    json_close_list(json);
}

static bool print_tree(struct json *json, struct report *report) {
    struct session *session = report->session;
    uint64_t deepest = session->options.depth == UNKNOWN ? USUAL_DEPTH : session->options.depth;
    size_t depth = 1;
    for (const struct tree_node *node = report->table.root.first_child; node;) {
        const struct function *function = node->key.function;
        open_function(json, function);
        json_text(json, "file", function->has_namesake ? function->file : NULL);
        json_number(json, "self", node->self);
        json_number(json, "total", node->total);
        json_open_list(json, "children");
        size_t from = depth;
        node = tree_next(node, depth != deepest, &depth);
        for (size_t level = MAX(depth, 1); level <= from; level++) {
            json_close_list(json);
            json_close_object(json);
            json_break_line(json);
        }
        if (!memory_check(&session->error) || !output_drain(&session->output, &session->error))
            return false;
    }
    return true;
}

bool report_print_json(struct report *report) {
    struct json json = json_start(&report->session->output.pending);
    json_open_object(&json, NULL);
    json_weights(&json, &report->profile, report->profile.total);
    json_counts(&json, &report->summary.all);
    if (report->readings.energy_ns)
        buffer_printf(json_raw(&json, "energy_mj"), "%.15g", report->readings.energy_mj);
    for (unsigned i = 0; report->session->options.callers && i < DIRECTIONS; i++)
        add_neighbours(&json, report, i);
    for (size_t i = 0; i < SECTIONS; i++) {
        size_t section = (SECTION_FUNCTIONS + i) % SECTIONS;
        if (!report->shows[section])
            continue;
        json_break_line(&json);
        json_open_list(&json, section_names[section]);
        if (!(section == SECTION_TREE ? print_tree(&json, report)
                                      : print_list(&json, report, section)))
            return false;
        json_close_list(&json);
    }
    json_end(&json);
    return true;
}
