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

static void add_frames(struct json *json, struct report *report, const struct stack_table *places,
                       uint32_t stack) {
    size_t count = allow_frames(json, report, report->depths[stack]);
    json_open_list(json, "frames");
    for (; count--; stack = tree_parent(&places->tree, stack)) {
        struct frame frame = stack_frame(places, stack);
        json_open_object(json, NULL);
        json_frame(json, &frame);
        json_close_object(json);
    }
    json_close_list(json);
}

static void open_function(struct json *json, const struct function *function) {
    json_open_object(json, NULL);
    json_function(json, function);
    json_text(json, "module", function->module);
}

static void add_function(struct json *json, const struct call_tree *tree, uint32_t id) {
    const struct function *function = function_at(&tree->functions.list, id);
    open_function(json, function);
    json_text(json, "file", function->file);
    json_number(json, "self", tree->self[id]);
    json_number(json, "total", tree->total[id]);
    json_close_object(json);
}

static void add_calls(struct json *json, const struct report *report, uint32_t id) {
    const struct call_totals *calls = &report->tree->calls[id];
    open_function(json, report_function(report, id));
    json_number(json, "count", calls->count);
    json_number(json, "total_ns", calls->total_ns);
    json_number(json, "self_ns", calls->self_ns - calls->off_cpu_ns);
    json_number(json, "off_cpu_ns", calls->off_cpu_ns);
    json_number(json, "mean_ns", calls->sum_ns / calls->count);
    json_number(json, "longest_ns", calls->longest_ns);
    json_close_object(json);
}

static void add_share(struct json *json, struct report *report, size_t kind, uint32_t place,
                      bool with_source) {
    const struct breakdown *breakdown = &report->breakdowns[kind];
    const struct share *share = &breakdown->shares.items[place];
    struct frame frame =
        share->stack ? stack_frame(&breakdown->places, share->stack) : (struct frame){0};
    json_open_object(json, NULL);
    json_number(json, "self", breakdown->weights.items[place]);
    json_thread(json, share->thread);
    if (kind == SPLIT_STACKS)
        add_frames(json, report, &breakdown->places, share->stack);
    else
        json_frame(json, &frame);
    if (with_source && source_line_text(&frame, &report->scratch))
        json_text(json, "source", buffer_text(&report->scratch));
    json_close_object(json);
}

static void add_path(struct json *json, struct report *report, const struct path *path) {
    const struct tree *nodes = &report->paths.nodes.tree;
    json_open_object(json, NULL);
    json_number(json, "self", path->weight);
    json_number(json, "threads", path->threads ? path->threads : UNKNOWN);
    json_flag(json, "idle", path->is_idle);
    json_flag(json, "waiting", path->is_waiting);
    size_t count = allow_frames(json, report, report->depths[path->end]);
    json_open_list(json, "functions");
    for (uint32_t node = path->end; count--; node = tree_parent(nodes, node))
        json_text(json, NULL, report_function(report, tree_item(nodes, node))->name);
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
                pool_count(&report->summary->inputs) > 1 ? totals->key.input + 1 : UNKNOWN);
    json_number(json, "count", totals->count);
    json_signed(json, "least", totals->least);
    buffer_printf(json_raw(json, "mean"), "%.15g", reading_mean(totals));
    json_signed(json, "greatest", totals->greatest);
    json_close_object(json);
}

/* NULL for the counters, which are ranked in another way. */
static const id_list *rows_of(const struct report *report, size_t section) {
    const id_list *lists[SECTIONS] = {
        [SECTION_FUNCTIONS] = &report->functions, [SECTION_CALLS] = &report->calls,
        [SECTION_OFFSETS] = &report->offsets,     [SECTION_PATHS] = &report->paths.ranked,
        [SECTION_WAITS] = &report->waits.ranked,  [SECTION_CRASHES] = &report->crashes.ranked};
    return section < BREAKDOWNS ? &report->breakdowns[section].ranked : lists[section];
}

static bool print_list(struct json *json, struct report *report, size_t section) {
    struct session *session = report->session;
    const id_list *rows = rows_of(report, section);
    report->spare_frames =
        MAX_STACK_DEPTH + SPARE_FRAMES_FOR_A_NODE * (size_t)tree_last(&report->tree->nodes.tree);
    if (section == SECTION_PATHS || section == SPLIT_STACKS) {
        free(report->depths);
        report->depths =
            tree_find_depths(section == SECTION_PATHS ? &report->paths.nodes.tree
                                                      : &report->breakdowns[section].places.tree);
        if (!report->depths)
            return fail_memory(&session->error);
    }
    for (size_t i = 0;
         i < report_rows(report, rows ? rows->count : report->counters.count, SIZE_MAX); i++) {
        json_break_line(json);
        if (!rows)
            add_counter(json, report, report->counters.items[i]);
        else if (section == SECTION_FUNCTIONS || section == SECTION_OFFSETS)
            add_function(json, section == SECTION_OFFSETS ? report->of_offsets : report->tree,
                         rows->items[i]);
        else if (section == SECTION_CALLS)
            add_calls(json, report, rows->items[i]);
        else if (section == SECTION_PATHS)
            add_path(json, report, path_ranked(&report->paths, i));
        else if (section == SECTION_WAITS)
            json_wait_group(json, report, wait_ranked(&report->waits, i));
        else if (section == SECTION_CRASHES)
            json_crash_group(json, report, crash_ranked(&report->crashes, i));
        else
            add_share(json, report, section, rows->items[i], i < ROWS_WITH_SOURCE);
        if (!memory_check(&session->error) || !output_drain(&session->output, &session->error))
            return false;
    }
    return true;
}

static void add_neighbours(struct json *json, const struct report *report,
                           enum direction direction) {
    const id_list *rows = &report->neighbours.ranked[direction];
    json_break_line(json);
    json_open_list(json, direction == CALLERS ? "callers" : "callees");
    for (size_t i = 0; i < report_rows(report, rows->count, SIZE_MAX); i++) {
        const struct function *function = report_function(report, rows->items[i]);
        json_break_line(json);
        open_function(json, function);
        json_text(json, "file", function->file);
        json_number(json, "total", report->neighbours.totals[direction][rows->items[i]]);
        json_close_object(json);
    }
    json_close_list(json);
}

static bool print_tree(struct json *json, struct report *report) {
    struct session *session = report->session;
    uint64_t deepest = session->options.depth == UNKNOWN ? USUAL_DEPTH : session->options.depth;
    size_t depth = 1;
    const struct weighted_tree *nodes = &report->tree->nodes;
    for (uint32_t node = nodes->first_child[0]; node;) {
        const struct function *function = node_function(report->tree, node);
        open_function(json, function);
        json_text(json, "file", function->has_namesake ? function->file : NULL);
        json_number(json, "self", nodes->self[node]);
        json_number(json, "total", nodes->total[node]);
        json_open_list(json, "children");
        size_t from = depth;
        node = weighted_tree_next(nodes, node, depth != deepest, &depth);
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
    json_weights(&json, report->part, report->part->total);
    json_counts(&json, &report->summary->all);
    if (report->waits.running_weight) {
        json_number(&json, "running", report->waits.running_weight);
        json_number(&json, "queued", report->waits.queued_weight);
    }
    if (report->totals->readings.energy_ns)
        buffer_printf(json_raw(&json, "energy_mj"), "%.15g", report->totals->readings.energy_mj);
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
