#include <inttypes.h>

#include "base/text.h"
#include "cli/display.h"
#include "cli/report.h"
#include "model/label.h"

/* What fits on two screens. A section that is asked for by name gets more. */
enum {
    FUNCTION_ROWS = 15,
    PART_ROWS = 5,
    TREE_ROWS = 20,
    STACKS = 3,
    STACK_FRAMES = 6,
    ASKED_FOR = 4
};

struct printer {
    struct report *report;
    struct buffer *out;
    size_t line_start, width, scale;
    bool whole_names;
};

static void end_line(struct printer *printer) {
    buffer_add_byte(printer->out, '\n');
    printer->line_start = printer->out->size;
}

static void add_heading(struct printer *printer, const char *heading) {
    end_line(printer);
    buffer_add_text(printer->out, heading);
    end_line(printer);
}

/* Ends the line with a name, shortened to leave room for what follows it. */
static void end_with_name(struct printer *printer, struct span name, struct span after) {
    size_t used = printer->out->size - printer->line_start + after.size + 2;
    display_name(printer->out, name, printer->width - MIN(used, printer->width),
                 printer->whole_names);
    if (after.size) {
        buffer_add_text(printer->out, "  ");
        text_add_printable(printer->out, after);
    }
    end_line(printer);
}

static void add_share(struct printer *printer, uint64_t weight) {
    buffer_printf(printer->out, "%7s", say_share(weight, printer->report->profile.total).text);
}

static void add_amount(struct printer *printer, uint64_t weight) {
    buffer_printf(printer->out, " %11s  ", display_amount(&printer->report->profile, weight).text);
}

static void add_remainder(struct printer *printer, size_t shown, size_t count) {
    if (shown == count)
        return;
    buffer_printf(printer->out, "  and %s more", say_number(count - shown).text);
    end_line(printer);
}

static void print_title(struct printer *printer) {
    const struct summary *summary = &printer->report->summary;
    const struct profile *profile = &printer->report->profile;
    struct buffer *out = printer->out;
    text_add_printable(out, span_of(printer->report->session->input));
    buffer_printf(
        out, ": %s",
        say_count(profile->events[profile->measure], measure_nouns[profile->measure]).text);
    if (pool_count(&summary->inputs) > 1)
        buffer_printf(out, " in %s", say_count(pool_count(&summary->inputs), "input").text);
    else if (summary->all.has_clock && counts_duration(&summary->all))
        buffer_printf(out, " over %s", say_duration(counts_duration(&summary->all)).text);
    if (pool_count(&summary->threads))
        buffer_printf(out, ", %s", say_count(pool_count(&summary->threads), "thread").text);
    if (profile->weighing != BY_COUNT) {
        buffer_add_text(out, "; shares are by ");
        text_add_printable(
            out, span_of(profile->weighing == BY_TIME ? "time" : profile->counted->key.name));
    }
    end_line(printer);
}

static void print_header(struct printer *printer) {
    const struct counts *counts = &printer->report->summary.all;
    struct buffer *out = printer->out;
    uint64_t samples = counts->events[TRACEMILL_SAMPLE];
    print_title(printer);
    if (samples || counts->findings.missing)
        buffer_printf(out, "Missing samples: %s. Unnamed: %s (%s).",
                      say_number(counts->findings.missing).text,
                      say_number(samples - counts->named).text,
                      say_share(samples - counts->named, samples).text);
    if (counts->doubtful)
        buffer_printf(out, " Doubtful: %s.", say_number(counts->doubtful).text);
    if (counts->partial)
        buffer_printf(out, " Partial stacks: %s.", say_number(counts->partial).text);
    if (counts->findings.count) {
        buffer_add_text(out, out->size > printer->line_start ? " Faults: " : "Faults: ");
        finding_totals_describe(out, &counts->findings);
        buffer_add_byte(out, '.');
    }
    if (out->size > printer->line_start)
        end_line(printer);
}

static const char *amount_heading(const struct profile *profile) {
    if (profile_weighs_time(profile))
        return "Self time";
    return profile->weighing == BY_VALUE       ? "Value"
           : profile->measure == MEASURE_STEPS ? "Steps"
                                               : "Samples";
}

static void print_functions(struct printer *printer) {
    const struct ranking *functions = &printer->report->functions;
    size_t rows = report_rows(printer->report, functions->count, printer->scale * FUNCTION_ROWS);
    end_line(printer);
    buffer_printf(printer->out, "   Self  Total %11s  Function",
                  amount_heading(&printer->report->profile));
    end_line(printer);
    for (size_t i = 0; i < rows; i++) {
        const struct function *function = functions->items[i];
        add_share(printer, function->self);
        add_share(printer, function->total);
        add_amount(printer, function->self);
        bool is_module_label = function->name[0] == '[';
        end_with_name(printer, function_label(function, &printer->report->scratch),
                      pool_span(is_module_label ? NULL : function->module));
    }
    add_remainder(printer, rows, functions->count);
}

static void print_calls(struct printer *printer) {
    const struct ranking *calls = &printer->report->calls;
    size_t rows = report_rows(printer->report, calls->count, printer->scale * FUNCTION_ROWS);
    bool has_off_cpu = printer->report->profile.switches.count;
    end_line(printer);
    buffer_printf(printer->out, "%9s %11s %11s%s %11s %11s  Function", "Calls", "Total", "Self",
                  has_off_cpu ? "     Off CPU" : "", "Mean", "Longest");
    end_line(printer);
    for (size_t i = 0; i < rows; i++) {
        const struct function *function = calls->items[i];
        buffer_printf(printer->out, "%9s %11s %11s", say_number(function->calls).text,
                      say_duration(function->call_total_ns).text,
                      say_duration(function->call_self_ns).text);
        if (has_off_cpu)
            buffer_printf(printer->out, " %11s",
                          function->off_cpu_ns ? say_duration(function->off_cpu_ns).text : "");
        buffer_printf(printer->out, " %11s %11s  ",
                      say_duration(function->calls_ns / function->calls).text,
                      say_duration(function->longest_ns).text);
        end_with_name(printer, function_label(function, &printer->report->scratch), span_of(""));
    }
    add_remainder(printer, rows, calls->count);
}

static void end_with_frame(struct printer *printer, const struct frame *frame, bool with_source) {
    struct buffer place = {0};
    if (frame->file)
        buffer_add_span(&place, printer->whole_names ? pool_span(frame->file)
                                                     : span_base_name(pool_span(frame->file)));
    if (frame->file && frame->line)
        buffer_printf(&place, ":%" PRIu32, frame->line);
    size_t indent = printer->out->size - printer->line_start;
    end_with_name(printer, frame_label(frame, &printer->report->scratch), buffer_span(&place));
    if (with_source && source_line_text(frame, &place)) {
        buffer_printf(printer->out, "%*s| ", (int)indent + 2, "");
        text_add_printable(printer->out,
                           span_first(buffer_span(&place), printer->width - indent - 4));
        end_line(printer);
    }
    buffer_free(&place);
}

static void print_stack(struct printer *printer, const struct stack *stack) {
    enum { NAME_COLUMN = 21 };
    bool whole = printer->scale > 1 || printer->report->session->options.top != UNKNOWN;
    end_with_frame(printer, stack->frame, true);
    for (size_t shown = 1; (stack = stack->caller); shown++) {
        buffer_printf(printer->out, "%*s", NAME_COLUMN, "");
        if (!whole && shown == STACK_FRAMES && stack->caller) {
            buffer_printf(printer->out, "and %s", say_count(stack->depth, "more caller").text);
            end_line(printer);
            return;
        }
        end_with_frame(printer, stack->frame, false);
    }
}

static void print_breakdown(struct printer *printer, enum breakdown_kind kind) {
    static const char *const headings[BREAKDOWNS] = {"Threads", "Processes", "Modules",
                                                     "Source lines", "Stacks, innermost first"};
    struct report *report = printer->report;
    const struct ranking *parts = &report->breakdowns[kind].ranked;
    if (!report->shows[kind] || parts->count < (printer->scale > 1 || kind >= BY_LINE ? 1U : 2U))
        return;
    size_t rows =
        report_rows(report, parts->count, printer->scale * (kind == BY_STACK ? STACKS : PART_ROWS));
    add_heading(printer, headings[kind]);
    for (size_t i = 0; i < rows; i++) {
        const struct part *part = parts->items[i];
        add_share(printer, part->weight);
        add_amount(printer, part->weight);
        const struct frame *frame = part->key;
        if (kind == BY_STACK)
            print_stack(printer, part->key);
        else if (kind == BY_LINE)
            end_with_frame(printer, frame, printer->scale > 1);
        else if (kind == BY_MODULE)
            end_with_name(printer,
                          frame ? pool_span(frame_module_name(frame)) : span_of(UNKNOWN_LABEL),
                          span_of(""));
        else
            end_with_name(
                printer,
                (kind == BY_THREAD ? thread_label : process_label)(part->key, &report->scratch),
                span_of(""));
    }
    add_remainder(printer, rows, parts->count);
}

/* Prints the nodes that weigh at least `least`, or with no printer only counts them. */
static size_t walk_tree(const struct report *report, struct printer *printer, uint64_t least) {
    uint64_t deepest = report->session->options.depth;
    size_t count = 0;
    size_t depth = 1;
    for (const struct tree_node *node = report->table.root.first_child; node;) {
        bool shown = node->total >= least;
        count += shown;
        if (shown && printer) {
            add_share(printer, node->total);
            add_share(printer, node->self);
            buffer_printf(printer->out, "  %*s", (int)MIN(2 * (depth - 1), printer->width / 2), "");
            end_with_name(printer, function_label(node->key.function, &printer->report->scratch),
                          span_of(""));
        }
        node = tree_next(node, shown && depth != deepest, &depth);
    }
    return count;
}

/* Leaves out the lightest nodes, as few as it must. */
static void print_tree(struct printer *printer) {
    const struct report *report = printer->report;
    size_t all = walk_tree(report, NULL, 0);
    bool has_depth = report->session->options.depth != UNKNOWN;
    size_t rows = report_rows(report, all, has_depth ? all : printer->scale * TREE_ROWS);
    uint64_t heaviest = report->table.root.first_child->total;
    uint64_t least = 0;
    for (uint64_t high = heaviest; least < high;) {
        uint64_t middle = least + (high - least) / 2;
        if (walk_tree(report, NULL, middle) <= rows)
            high = middle;
        else
            least = middle + 1;
    }
    add_heading(printer, "  Total   Self  Call tree");
    add_remainder(printer, walk_tree(report, printer, least), all);
}

void report_print_text(struct report *report) {
    const struct options *options = &report->session->options;
    struct printer printer = {.report = report,
                              .out = &report->session->output.pending,
                              .width = display_width(report->session->output.fd),
                              .scale = options->show ? ASKED_FOR : 1,
                              .whole_names = options->full_names};
    print_header(&printer);
    if (!report->table.root.first_child)
        return;
    /* Unless they are asked for, sections that would only repeat another are left out. */
    bool has_stacks = options->show;
    for (const struct tree_node *root = report->table.root.first_child; root;
         root = root->next_sibling)
        has_stacks |= root->first_child != NULL;
    if (report->shows[SECTION_FUNCTIONS] &&
        (options->show || report->profile.measure != MEASURE_CALL_TIME))
        print_functions(&printer);
    if (report->shows[SECTION_CALLS] && report->calls.count)
        print_calls(&printer);
    for (unsigned kind = 0; kind < BY_STACK; kind++)
        print_breakdown(&printer, kind);
    if (report->shows[SECTION_TREE] && has_stacks)
        print_tree(&printer);
    if (has_stacks)
        print_breakdown(&printer, BY_STACK);
}
